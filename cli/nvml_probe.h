/* Asks NVML, the driver's management library, about the GPUs' health. A child process does it (cli/child.h). */
#pragma once

#include "core/facts/health.h"

NvmlReport probe_nvml(Arena *arena, int seconds, bool only_use);
