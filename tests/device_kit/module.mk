# The device kit, which users take to hardware that is not here.

# Its tests get the small runner, because the libraries that Criterion needs would take the room of a model.
.PHONY: device-kit
device-kit: all ## make a folder that tests and times another machine's CPU and GPU (MODELS=, KIT_MEGABYTES=)
	@$(MAKE) $(IN_PARALLEL) CRITERION=0 test-programs
	@ZOO=$(ZOO) MODELS='$(MODELS)' KIT_MEGABYTES=$(KIT_MEGABYTES) \
	    tests/device_kit/make-kit $(BUILD) $(TESTED) $(CC) $(CFLAGS) $(LDFLAGS)
