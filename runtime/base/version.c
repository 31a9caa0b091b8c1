/* The version of the library that is linked. */
#include "runtime/include/plumbrt.h"

const char *prt_version(void)
{
    return PRT_VERSION;
}
