# The processor and the system that $(CC) compiles for. Its macros tell, and its triple does not: a Mac's begins with
# arm64, and flags such as -arch, -m32 and --target change what is built.

override TARGET_MACROS := $(shell $(CC) $(CPPFLAGS) $(CFLAGS) -dM -E -x c - < /dev/null 2> /dev/null | \
                                  sed -n 's/^\#define __\([A-Za-z0-9_]*\)__ 1$$/\1/p')

# x86_64, aarch64, arm (which is 32-bit), or empty for any other.
override TARGET_PROCESSOR := $(filter x86_64 aarch64 arm,$(TARGET_MACROS))

# Without this, a 32-bit program cannot examine a file of 2 GiB, or one with a large inode number.
PROJECT_CPPFLAGS += $(if $(filter LP64,$(TARGET_MACROS)),,-D_FILE_OFFSET_BITS=64)

# Each system has its file in runtime/base/os/, its names for a shared library, and its linker's flags.
# LINKED_LIBRARY is the name that -lplumbrt finds, SONAME the one that a program records, and INSTALLED_LIBRARY the file's.
ifneq ($(filter APPLE,$(TARGET_MACROS)),)
override TARGET_SYSTEM := macos
LIBRARY_SOURCES := $(filter-out runtime/base/os/linux.c,$(LIBRARY_SOURCES))
LINKED_LIBRARY := libplumbrt.dylib
override SONAME := libplumbrt.0.dylib
INSTALLED_LIBRARY := libplumbrt.$(VERSION).dylib
DROP_UNUSED := -Wl,-dead_strip
SHARED_FLAGS = -dynamiclib -Wl,-install_name,@rpath/$(SONAME)
else
override TARGET_SYSTEM := linux
LIBRARY_SOURCES := $(filter-out runtime/base/os/macos.c,$(LIBRARY_SOURCES))
LINKED_LIBRARY := libplumbrt.so
override SONAME := libplumbrt.so.0
INSTALLED_LIBRARY := libplumbrt.so.$(VERSION)
DROP_UNUSED := -Wl,--gc-sections -Wl,--as-needed
SHARED_FLAGS = -shared -Wl,-soname,$(SONAME) $(PACKED_RELOCATIONS)
endif

# An app's libraries have no version in their names, and must load on devices with pages of 16 KiB.
ifneq ($(filter ANDROID,$(TARGET_MACROS)),)
SHARED_FLAGS = -shared -Wl,-soname,$(LINKED_LIBRARY) -Wl,-z,max-page-size=16384
endif

# Packed relocations save 5% of the size, but need a linker that writes them and a C library that reads them.
PACKED_RELOCATIONS = $(shell echo 'int main(void) { return sizeof(char[__GLIBC_PREREQ(2, 36) ? 1 : -1]); }' | \
    $(CC) -include features.h -x c - -o $(BUILD)/probe -Wl,--fatal-warnings,-z,pack-relative-relocs 2> /dev/null && \
    echo -Wl,-z,pack-relative-relocs; rm -f $(BUILD)/probe)
