# Every file in micro/ is compiled once for each of SIMD_SETS. By default those are all of the architecture's
# instruction sets, but a build for chosen operators, which is meant to be small, takes only the commonest.
# The loops in baseline/ are compiled once, for any processor of the architecture.

POSSIBLE_SETS := $(if $(filter x86_64,$(TARGET_PROCESSOR)),avx2 avx512) $(if $(filter aarch64 arm,$(TARGET_PROCESSOR)),neon) portable
SIMD_SETS ?= $(if $(OPS_FROM)$(OPS),$(firstword $(POSSIBLE_SETS)),$(POSSIBLE_SETS))

ifneq ($(filter-out $(POSSIBLE_SETS),$(SIMD_SETS)),)
$(error SIMD_SETS names $(filter-out $(POSSIBLE_SETS),$(SIMD_SETS)), but this architecture has $(strip $(POSSIBLE_SETS)))
endif

# Without cpuinfo, the sizes of the caches are the system's or the usual ones.
ifneq ($(call is_left_out,CPUINFO),)
OMITTED_FEATURES += PRT_NO_CPUINFO
LIBRARY_LIBS := $(filter-out -lcpuinfo,$(LIBRARY_LIBS))
endif

GENERATED_HEADERS += $(BUILD)/generated/built_sets.h
$(BUILD)/generated/built_sets.h: always
	@$(call update_from,printf '#define PRT_BUILT_%s %s\n' \
	    $(foreach set,portable neon avx2 avx512,$(set) $(words $(filter $(set),$(SIMD_SETS)))))

IS_CLANG := $(findstring clang,$(shell $(CC) --version 2> /dev/null))
SIMD_FLAGS_portable :=
# ARMv7's NEON flushes subnormals, so gcc uses it for floats only as unsafe mathematics. The rest of that stays off.
SIMD_FLAGS_neon32 := -DPRT_SIMD_NEON32 -mfpu=neon $(if $(IS_CLANG),,-funsafe-math-optimizations -fno-associative-math \
    -fno-reciprocal-math -fsigned-zeros -ftrapping-math)
SIMD_FLAGS_neon := $(if $(filter arm,$(TARGET_PROCESSOR)),$(SIMD_FLAGS_neon32),-DPRT_SIMD_NEON)
# Every processor that has AVX2 and FMA has F16C too.
SIMD_FLAGS_avx2 := -DPRT_SIMD_AVX2 -mavx2 -mfma -mf16c
SIMD_FLAGS_avx512 := -DPRT_SIMD_AVX512 -mavx512f -mavx512vl -mavx512bw -mavx512dq -mfma -mf16c

SIMD_SOURCES := $(call sources_in,kernels/simd/micro)
LIBRARY_SOURCES := $(filter-out $(SIMD_SOURCES),$(LIBRARY_SOURCES))

define simd_set
LIBRARY_OBJECTS += $$(patsubst %.c,$$(BUILD)/obj/%.$(1).o,$$(SIMD_SOURCES))

$$(BUILD)/obj/%.$(1).o: %.c
	@mkdir -p $$(@D)
	$$(COMPILE) $$(SIMD_FLAGS_$(1))
endef

$(foreach set,$(SIMD_SETS),$(eval $(call simd_set,$(set))))

# These loops are written for the compiler to vectorise, which at -O2 it does only when asked, and only if it may
# compute both sides of a choice between floats.
$(patsubst %,$(BUILD)/obj/kernels/simd/baseline/%.o,cast cumulative fold functions quantize): \
    OBJECT_CFLAGS += -ftree-vectorize -fno-trapping-math
$(BUILD)/obj/kernels/simd/micro/half.%.o: OBJECT_CFLAGS += -ftree-vectorize

# These files only choose and arrange loops.
$(patsubst %,$(BUILD)/obj/backends/simd/blocks/%.o,elementwise integer_program normalization quantize reduce statistics \
    widened): OBJECT_CFLAGS += -Os

# On Arm, gcc's first scheduling pass loads all of a tile's rows at once, and so spills its accumulators.
$(patsubst %,$(BUILD)/obj/kernels/simd/micro/%.neon.o,gemm neon/int8_dot neon/int8_i8mm neon/int8_widening): OBJECT_CFLAGS += \
    $(if $(IS_CLANG),,-fno-schedule-insns)

# Before version 16, clang's assembler cannot be told of an extension from within the source.
ifeq ($(TARGET_PROCESSOR) $(IS_CLANG),aarch64 clang)
$(patsubst %,$(BUILD)/obj/kernels/simd/micro/%.neon.o,compact/int8 neon/int8_depthwise neon/int8_dot neon/int8_i8mm): \
    OBJECT_CFLAGS += $(if $(shell [ $$($(CC) -dumpversion | cut -d. -f1) -lt 16 ] && echo old),\
                          $(foreach extension,dotprod i8mm,-Xclang -target-feature -Xclang +$(extension)))
endif
