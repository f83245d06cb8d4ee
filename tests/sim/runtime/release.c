#include "runtime.h"

const int runtime_release = RUNTIME_RELEASE;
