# protoc-c turns our schema into the structures and descriptors that protobuf-c decodes with.

override SCHEMA := $(BUILD)/generated/loader/onnx/schema.pb-c
GENERATED_HEADERS += $(SCHEMA).h
LIBRARY_OBJECTS += $(call objects_of,$(SCHEMA).c)

$(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h: %.proto
	@mkdir -p $(BUILD)/generated
	$(call announce,PROTOC) protoc-c --c_out=$(BUILD)/generated $<
