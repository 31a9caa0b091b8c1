# Each backend's table of claims is collected from the PRT_CLAIM lines in those of its sources that are built.
# NAME_claims.h declares the functions, and defines PRT_NAME_CLAIMS as the initialiser of prt_backend.claims.

GENERATED_HEADERS += $(patsubst %,$(BUILD)/generated/%_claims.h,opencl simd xnnpack)

$(BUILD)/generated/%_claims.h: always
	@$(call update_from,awk -v backend=$* -f backends/collect_claims.awk $(filter backends/$*/%,$(LIBRARY_SOURCES)))
