# Building for 64-bit Arm on other systems than Debian: static musl, macOS and Android. The compiler is zig's.
# The package registries have none of our dependencies for them, so the options leave out all that can be.

override FOREIGN := $(BUILD)/foreign
FOREIGN_SYSROOT := $(call sysroot_of,aarch64)
ZIG_FOLDER = $(abspath $(wildcard $(BUILD)/venv/zig/lib/python*/site-packages/ziglang))

# A sample is not optimised, which finds the same faults of a port sooner.
for_system = BUILD=$(BUILD)/$(1) AR='$(ZIG_FOLDER)/zig ar' XNNPACK=0 PTHREADPOOL=0 CPUINFO=0 MINIZIP=0 ASSERTIONS=1 \
             CC='$(ZIG_FOLDER)/zig cc -target $(2) -fno-sanitize=undefined -isystem $(abspath $(FOREIGN))/include $(3)'
UNOPTIMISED = $(if $(SAMPLE),CFLAGS=-O0)

# Debian's headers of protobuf-c and OpenCL suit any system, and its static protobuf-c suits musl.
$(FOREIGN)/ready: | $(FOREIGN_SYSROOT)
	@mkdir -p $(FOREIGN)/include $(FOREIGN)/musl $(FOREIGN)/macos
	@cp -R $(addprefix $(FOREIGN_SYSROOT)/usr/include/,protobuf-c CL) $(FOREIGN)/include
	@cp $(FOREIGN_SYSROOT)/usr/lib/$(aarch64_TRIPLE)/libprotobuf-c.a $(FOREIGN)/musl
	@touch $@

.PHONY: test-systems test-musl build-macos build-android
test-systems: test-musl build-macos build-android ## the next three (SAMPLE=1)
test-musl build-macos build-android: $(FOREIGN)/ready $(BUILD)/venv/zig/installed
test-musl build-macos build-android: export ZIG_GLOBAL_CACHE_DIR = $(abspath $(FOREIGN))/cache
test-musl build-macos build-android: export ZIG_LOCAL_CACHE_DIR = $(abspath $(FOREIGN))/cache

test-musl: FOR_MUSL = $(call for_system,musl,aarch64-linux-musl) OPENCL=0 LDFLAGS='-static -L$(FOREIGN)/musl'
test-musl: ## build static programs with musl for aarch64, and run the golden and ONNX cases under qemu-user
	@.ci/install-packages qemu-user
	@$(MAKE) $(IN_PARALLEL) $(FOR_MUSL) all
	@$(MAKE) --no-print-directory -j1 $(FOR_MUSL) RUN_UNDER=$(aarch64_QEMU) test-cases $(if $(SAMPLE),,test-onnx-data)

MACOS_HEADERS = -isystem $(ZIG_FOLDER)/lib/libc/include/any-macos-any

# Links a library that has nothing but the names in $(2). It lets the linker check that no other name is missing.
names_only = printf 'char %s;\n' $(2) | $(ZIG_FOLDER)/zig cc -target aarch64-macos -shared -x c - -o $(FOREIGN)/macos/lib$(1).dylib

build-macos: ## compile and link for an Arm Mac, to check the port. What it links cannot run
	@$(call names_only,protobuf-c,$$(nm -g --defined-only $(FOREIGN)/musl/libprotobuf-c.a | awk 'NF == 3 { print $$3 }'))
	@$(call names_only,iconv,iconv iconv_open iconv_close)
	@$(MAKE) $(IN_PARALLEL) $(call for_system,macos,aarch64-macos) $(UNOPTIMISED) LDFLAGS=-L$(FOREIGN)/macos all
	@grep -q 'PRT_BUILT_neon 1' $(BUILD)/macos/generated/built_sets.h

# zig has neither the headers nor the libraries of Android's C library. So musl's headers stand in, and nothing is linked.
MUSL_HEADERS = $(addprefix -isystem $(ZIG_FOLDER)/lib/libc/include/,aarch64-linux-musl generic-musl aarch64-linux-any any-linux-any)

build-android: ## compile for Android on aarch64, to check the port
	@$(MAKE) $(IN_PARALLEL) $(call for_system,android,aarch64-linux-android,$(MUSL_HEADERS)) $(UNOPTIMISED) \
	    $(BUILD)/android/lib/libplumbrt.a $(BUILD)/android/obj/bench/libbench.a $(TOOLS:%=$(BUILD)/android/obj/bench/%/main.o)
