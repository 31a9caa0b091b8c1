# The processor and the system that $(CC) compiles for. Its macros tell, and its triple does not: a Mac's begins with
# arm64, and flags such as -arch, -m32 and --target change what is built.

override TARGET_MACROS := $(shell $(CC) $(CPPFLAGS) $(CFLAGS) -dM -E -x c - < /dev/null 2> /dev/null | \
                                  sed -n 's/^\#define __\([A-Za-z0-9_]*\)__ 1$$/\1/p')

# x86_64, aarch64, arm (which is 32-bit), or empty for any other.
override TARGET_PROCESSOR := $(filter x86_64 aarch64 arm,$(TARGET_MACROS))

# Without this, a 32-bit program cannot examine a file of 2 GiB, or one with a large inode number.
PROJECT_CPPFLAGS += $(if $(filter LP64,$(TARGET_MACROS)),,-D_FILE_OFFSET_BITS=64)
