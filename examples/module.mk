# The example programs, which see plumbrt.h alone, and the demonstration.

override EXAMPLES := $(patsubst examples/%.c,$(BUILD)/examples/%,$(wildcard examples/*.c))
override SAMPLES := $(BUILD)/samples
override DETECTOR := examples/detector/detector.onnx

$(BUILD)/obj/examples/%.o tidy/examples/%: OBJECT_CFLAGS += -Iruntime/include
$(BUILD)/obj/examples/fixed_memory.o: $(DETECTOR)
$(BUILD)/examples/classify $(BUILD)/examples/detect: EXAMPLE_LIBS := -lstb

$(EXAMPLES): $(BUILD)/examples/%: $(BUILD)/obj/examples/%.o $(STATIC_LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(EXAMPLE_LIBS) $(LIBRARY_LIBS)

.PHONY: demo examples test-examples
demo: ## install what is missing, build, and time the example detector on the CPU and on OpenCL
	@$(if $(wildcard .ci/packages.mk),.ci/install-packages $(BUILD_PACKAGES) $(RUN_PACKAGES))
	@echo "Building in $(BUILD)/"
	@$(MAKE) -s $(IN_PARALLEL) all
	$(BUILD)/bin/rtbench $(DETECTOR) --inputs=tests/cases/examples/detector/test_data_set_0 --backend=cpu
	$(BUILD)/bin/rtbench $(DETECTOR) --inputs=tests/cases/examples/detector/test_data_set_0 --backend=gpu

examples: $(EXAMPLES) ## build the examples under build/examples (needs libstb-dev)

# Only the model file in silero-vad is wanted, not the PyTorch that it depends on.
$(SAMPLES)/resnet18.onnx: examples/make_samples.py | $(VENV)/samples/installed
	$(call pip_install,samples) --no-deps $$(grep ^silero-vad $(REQUIREMENTS)/zoo.txt)
	$(call python_in,samples) -m examples.make_samples $(@D)

test-examples: examples $(SAMPLES)/resnet18.onnx ## fetch the examples' models into build/samples, and run them
	$(BUILD)/examples/minimal | grep -x '0 boxes'
	$(BUILD)/examples/custom_operator examples/custom_operator.onnx | xargs | grep '^4 6 7 7.5 3.75 '
	$(BUILD)/examples/fixed_memory | grep '^1 found'
	$(BUILD)/examples/generate examples/decoder/decoder.onnx 12 3 14 15 9 26 | xargs | cmp - examples/decoder/tokens.txt
	$(BUILD)/examples/detect $(DETECTOR) $(SAMPLES)/discs.png $(SAMPLES)/boxes.png | grep -c disc | grep -x 4
	$(BUILD)/examples/stream_audio $(SAMPLES)/silero_vad.onnx < $(SAMPLES)/speech.raw > $(SAMPLES)/speech.txt
	grep 'speech begins' $(SAMPLES)/speech.txt && grep ', 0 allocations' $(SAMPLES)/speech.txt
	if [ ! -e $(SAMPLES)/resnet18.onnx ]; then echo 'classify was NOT run: its model could not be downloaded'; else \
	    $(BUILD)/examples/classify $(addprefix $(SAMPLES)/,resnet18.onnx labels.txt cat.jpg) | head -n 1 | grep cat; fi
