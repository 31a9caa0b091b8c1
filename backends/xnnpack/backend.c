#include "backends/backends.h"

const prt_backend prt_backend_xnnpack = {.name = "xnnpack"};
