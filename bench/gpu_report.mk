# Static counts of the OpenCL kernels, from the compilers of GPUs that are not here.

POSING_DRIVER := $(BUILD)/lib/libposing_driver.so

$(POSING_DRIVER): $(call objects_of,$(addprefix bench/gpu_report/,gpus.c posing_driver.c posing_queries.c))
	@mkdir -p $(@D)
	$(LINK) -shared -o $@ $^
