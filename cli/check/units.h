/* From a file's inventory to the units of code that core/rules/coverage.h judges. */
#pragma once

#include "cli/check/inventory.h"
#include "cli/check/request.h"

/* The origin of each unit is its TargetSet. The arena owns the result. */
Coverage inventory_coverage(Arena *arena, const Inventory *file, const Platform *platform, const Request *request);

/* Whether the verdicts asked for depend on what the file's data sections hold. Ask before those are read. */
bool inventory_needs_data(const Inventory *file, const Request *request);

/* The release of the CUDA runtime that the file uses or, for a module, of its machine code; may be unknown. */
Version file_runtime(const Inventory *file);

/* The libraries that the file is known to open by name, as TensorFlow's does. The arena owns the result. */
StringList file_opens(Arena *arena, const Inventory *file);

/* Those, and then the ones that it links. */
StringList file_libraries(Arena *arena, const Inventory *file);

/* One for each of the request's GPUs, with the driver that this file's process gets. */
PlatformList file_platforms(const Inventory *file, const Request *request);

/* Its coverage on one of them, which fails whatever the file holds if the GPU's driver does not drive it. */
Coverage file_verdict(Arena *arena, const Inventory *file, const Request *request, size_t gpu);

/* One of NVIDIA's that is installed for every CUDA release, as a profiler's are, so that most cannot run here. */
bool file_is_a_spare(const Inventory *file);

/* Whether it has GPU code, or else a runtime that one of the drivers is too old for. */
bool file_has_verdicts(const Inventory *file, const Request *request);

/* For a coverage that has a culprit. */
GpuCodeFacts file_code_facts(const Inventory *file, const Platform *platform, Coverage coverage);
