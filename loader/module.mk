# protoc-c turns our schema into the structures and descriptors that protobuf-c decodes with.

override SCHEMA := $(BUILD)/generated/loader/onnx/schema.pb-c
GENERATED_HEADERS += $(SCHEMA).h
LIBRARY_OBJECTS += $(call objects_of,$(SCHEMA).c)

$(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h: %.proto
	@mkdir -p $(BUILD)/generated
	$(call announce,PROTOC) protoc-c --c_out=$(BUILD)/generated $<

# Tuning chooses between simd and XNNPACK. That has no version number, so its header's checksum stands for one.
ifeq ($(XNNPACK),1)
GENERATED_HEADERS += $(BUILD)/generated/xnnpack_identity.h
$(BUILD)/generated/xnnpack_identity.h: always
	@$(call update_from,echo '#include <xnnpack.h>' | $(CC) $(PROJECT_CPPFLAGS) $(CPPFLAGS) $(CFLAGS) -M -x c - | \
	    grep -o '[^ ]*/xnnpack[.]h' | xargs cat | cksum | sed 's/.*/#define PRT_XNNPACK_IDENTITY "&"/')
else
LIBRARY_SOURCES := $(filter-out loader/plan/tuning/%,$(LIBRARY_SOURCES))
OMITTED_FEATURES += PRT_NO_CPU_TUNING
endif
