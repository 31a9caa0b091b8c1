/* The process's settings and its shared libraries, on any POSIX system. */
#include "runtime/base/os.h"

#include <locale.h>
#include <stdlib.h>

#ifdef __APPLE__
#include <xlocale.h>
#endif

#include "omitted_features.h"

#ifndef PRT_NO_DLOPEN
#include <dlfcn.h>
#endif

/* ---- Settings ---- */

const char *prt_os_variable(const char *name)
{
    const char *text = getenv(name);

    return text && *text ? text : NULL;
}

bool prt_os_enter_c_locale(void **previous)
{
    locale_t neutral = newlocale(LC_ALL_MASK, "C", (locale_t)0);

    if (!neutral)
        return false;
    *previous = uselocale(neutral);
    return true;
}

void prt_os_leave_c_locale(void *previous)
{
    freelocale(uselocale(previous));
}

/* ---- Shared libraries ---- */

#ifndef PRT_NO_DLOPEN
void *prt_os_open_library(const char *name, const char **reason)
{
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);

    *reason = library ? NULL : dlerror();
    return library;
}

void *prt_os_find_symbol(void *library, const char *name)
{
    return dlsym(library, name);
}

void prt_os_close_library(void *library)
{
    dlclose(library);
}
#endif
