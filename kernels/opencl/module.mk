# Embeds the device sources as C strings; see sources.h.

OPENCL_FILES := $(sort $(wildcard kernels/opencl/*/*.cl)) kernels/opencl/args.h
ifneq ($(OPENCL),0)
LIBRARY_SOURCES += $(BUILD)/generated/opencl_files.c
endif
GENERATED_HEADERS += $(BUILD)/generated/opencl_files.h $(BUILD)/generated/opencl_records.h

# The host's copy of the argument records that the kernels' files define.
$(BUILD)/generated/opencl_records.h: always
	@$(call update_from,echo '#pragma once'; echo '#include "kernels/opencl/args.h"'; \
	    awk '/^typedef struct prt_cl_/ { copy = 1 } copy; /^}/ { copy = 0 }' $(filter %.cl,$(OPENCL_FILES)))

# A folder changes when a file comes or goes.
$(BUILD)/generated/opencl_files.h: kernels/opencl $(sort $(dir $(OPENCL_FILES)))
	@mkdir -p $(@D)
	@printf 'extern const prt_cl_file prt_cl_file_%s;\n' $(basename $(notdir $(OPENCL_FILES))) > $@.new
	@cmp -s $@.new $@ || mv $@.new $@

$(BUILD)/generated/opencl_files.c: kernels/opencl/embed.awk $(OPENCL_FILES)
	@mkdir -p $(@D)
	$(call announce,EMBED) awk -f $^ > $@
