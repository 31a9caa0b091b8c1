# Everything that needs Python: the model zoo, the peer benchmark, ONNX's own suite and Python lint.
# Each has its own pinned virtual environment under $(BUILD)/venv, so only exporting installs PyTorch.

PYTHON ?= python3
MODELS ?=
BACKEND ?= cpu
# The benchmarks' count of threads. THREADS=N is an older way to give it.
BENCH_THREADS ?= $(or $(filter-out 0,$(THREADS)),1)
PEERS ?=
ROUNDS ?= 3
BENCH_FLAGS ?=
ENTRIES ?=
RTBENCH ?= $(BUILD)/bin/rtbench

override VENV := $(BUILD)/venv
override REQUIREMENTS := bench/requirements
PYTHON_SOURCES := bench examples kernels tests/bench/arm_report tests/bench/gpu_report tests/bench/peers tests/bench/state
pip_install = $(VENV)/$(1)/bin/pip install --quiet --disable-pip-version-check --no-compile
python_in = PYTHONDONTWRITEBYTECODE= PYTHONPYCACHEPREFIX=$(VENV)/bytecode $(VENV)/$(1)/bin/python

# The stamp holds a copy of the pins, so a fresh checkout with the same pins installs nothing.
$(VENV)/%/installed: $(wildcard $(REQUIREMENTS)/*.txt)
	@cat $^ | cmp -s - $@ || { \
	  echo "Installing $(REQUIREMENTS)/$*.txt into $(VENV)/$*" >&2 && \
	  $(PYTHON) -m venv $(VENV)/$* && \
	  $(call pip_install,$*) -r $(REQUIREMENTS)/$*.txt && \
	  cat $^ > $@; }

$(VENV)/peers/optional: $(REQUIREMENTS)/peers-optional.txt | $(VENV)/peers/installed
	@for pin in $$(grep -v '^#' $<); do \
	  $(call pip_install,peers) --no-deps $$pin || echo "No $$pin for this machine" >&2; \
	done
	@touch $@

# Builds those of some models (default: $(1)) that are missing.
define build_missing
@missing=$$($(call python_in,peers) -m bench.zoo.catalog --build=$(BUILD) $(or $(MODELS),$(1))) && \
  { test -z "$$missing" || $(MAKE) --no-print-directory zoo MODELS="$$missing"; }
endef

# Runs a module on some models (default: $(2)).
define on_models
$(call build_missing,$(2))
@$(call python_in,peers) -m $(1) --build=$(BUILD) --backend=$(BACKEND) --threads=$(BENCH_THREADS) $(or $(MODELS),$(2))
endef
benchmark = bench.peers.benchmark --mode=$(1) --peers $(or $(PEERS),$(2)) --rounds=$(ROUNDS) --rtbench=$(RTBENCH) $(BENCH_FLAGS)

.PHONY: bench bench-startup bench-batch zoo-check
bench: $(RTBENCH) $(VENV)/peers/optional ## time zoo models beside ONNX Runtime, OpenVINO and ncnn; MODELS=tflite: beside LiteRT
ifeq ($(MODELS),tflite)
	@$(MAKE) --no-print-directory tflite-models
	@$(call python_in,peers) -m $(call benchmark,latency,litert) --build=$(BUILD) --backend=$(BACKEND) \
	  --threads=$(BENCH_THREADS) $(TFLITE_MODELS)
else
	$(call on_models,$(call benchmark,latency,onnxruntime openvino ncnn),speed)
endif

bench-startup: $(RTBENCH) $(VENV)/peers/optional ## compare time to the first result, and peak memory
	$(call on_models,$(call benchmark,startup,onnxruntime),speed)

bench-batch: $(RTBENCH) $(VENV)/peers/optional ## compare batch 10 with batch 1
	$(call on_models,$(call benchmark,batch,onnxruntime),batched minilm)

.PHONY: bench-contention
bench-contention: $(RTBENCH) $(VENV)/peers/optional ## compare latency with too many threads, and beside busy processes
	$(call build_missing,mobilenetv2)
	@$(call python_in,peers) -m bench.peers.contention --build=$(BUILD) --rtbench=$(RTBENCH) --rounds=$(ROUNDS) \
	  $(or $(MODELS),mobilenetv2) --peers $(or $(PEERS),onnxruntime openvino) $(BENCH_FLAGS)

.PHONY: bench-operators
bench-operators: $(BUILD)/bin/rtbench $(BUILD)/lib/libplumbrt.so $(VENV)/peers/installed ## time single operators beside ONNX Runtime
	@$(call python_in,peers) -m bench.operators.sweep --build=$(BUILD) --backend=$(BACKEND) --threads=$(BENCH_THREADS) \
	  $(BENCH_FLAGS) $(foreach pattern,$(ENTRIES),'$(pattern)')

section = --page=docs/performance.md --section=$(1)

.PHONY: performance
performance: $(RTBENCH) $(VENV)/peers/optional ## measure everything in docs/performance.md again (about 25 minutes)
	@$(MAKE) --no-print-directory bench BENCH_THREADS=1 BENCH_FLAGS="$(call section,one-thread) --chart=docs/performance.svg"
	@$(MAKE) --no-print-directory bench BENCH_THREADS=2 BENCH_FLAGS="$(call section,two-threads)"
	@$(MAKE) --no-print-directory bench BENCH_THREADS=1 PEERS="onnxruntime openvino" MODELS="others ssdlite distilgpt2 silero_vad" \
	  BENCH_FLAGS="$(call section,others)"
	@$(MAKE) --no-print-directory bench BENCH_THREADS=2 PEERS="onnxruntime openvino" MODELS="others ssdlite distilgpt2 silero_vad" \
	  BENCH_FLAGS="$(call section,others-two-threads)"
	@$(MAKE) --no-print-directory bench BENCH_THREADS=1 PEERS=onnxruntime MODELS=int8 BENCH_FLAGS="$(call section,int8)"
	@$(MAKE) --no-print-directory bench BENCH_THREADS=1 PEERS=onnxruntime MODELS="forms speech" BENCH_FLAGS="$(call section,forms)"
	@$(MAKE) --no-print-directory bench-startup BENCH_THREADS=1 MODELS=forms BENCH_FLAGS="$(call section,forms-startup)"
	@$(MAKE) --no-print-directory bench BENCH_THREADS=1 MODELS=tflite BENCH_FLAGS="$(call section,tflite)"
	@$(MAKE) --no-print-directory bench BENCH_THREADS=2 MODELS=tflite BENCH_FLAGS="$(call section,tflite-two-threads)"
	@$(MAKE) --no-print-directory bench-decode BENCH_FLAGS="$(call section,decode)"
	@PLUMBRT_ISA=avx2 $(MAKE) --no-print-directory bench BENCH_THREADS=1 BENCH_FLAGS="$(call section,avx2) --peers"
	@$(MAKE) --no-print-directory bench-contention BENCH_FLAGS="$(call section,contention) --seconds=1.5"
	@$(MAKE) --no-print-directory bench-startup BENCH_THREADS=1 BENCH_FLAGS="$(call section,startup)"
	@$(MAKE) --no-print-directory bench-batch BENCH_THREADS=1 BENCH_FLAGS="$(call section,batch)"
	@$(MAKE) --no-print-directory bench-operators BENCH_THREADS=1 BENCH_FLAGS="$(call section,operators) --rows=20"

zoo-check: $(BUILD)/lib/libplumbrt.so $(VENV)/peers/installed ## check zoo models against ONNX Runtime
	$(call on_models,bench.zoo.check,all)

$(VENV)/zoo/optimum/installed: $(REQUIREMENTS)/optimum.txt | $(VENV)/zoo/installed
	@rm -rf $(@D) && $(call pip_install,zoo) --no-deps --target $(@D) -r $< && touch $@

.PHONY: zoo
zoo: $(VENV)/zoo/installed $(VENV)/zoo/optimum/installed ## fetch or export real models as golden cases (installs PyTorch)
	@$(call python_in,zoo) -m bench.zoo.build --build=$(BUILD) $(MODELS)

.PHONY: detector
detector: $(VENV)/peers/installed ## remake the example detector and its golden case
	@$(call python_in,peers) -m examples.detector.make_detector

.PHONY: stylizer
stylizer: $(VENV)/peers/installed ## remake the example that overflows half precision
	@$(call python_in,peers) -m examples.stylizer.make_stylizer

.PHONY: tiny-decoders
tiny-decoders: $(VENV)/peers/installed ## remake the example decoder, its other forms and their tokens
	@$(call python_in,peers) -m examples.decoder.make_decoder
	@$(call python_in,peers) -m tests.bench.state.make_decoders

.PHONY: onnx-suite
onnx-suite: $(BUILD)/onnx-suite/complete ## lay out the onnx package's conformance cases

$(BUILD)/onnx-suite/complete: bench/zoo/onnx_suite.py $(REQUIREMENTS)/suite.txt | $(VENV)/suite/installed
	@rm -rf $(@D)
	@$(call python_in,suite) -m bench.zoo.onnx_suite $(@D)
	@touch $@

.PHONY: lint-python format-python
lint-python: $(VENV)/lint/installed ## run ruff and mypy
	$(VENV)/lint/bin/ruff format --quiet --diff --no-cache $(PYTHON_SOURCES)
	$(VENV)/lint/bin/ruff check --quiet --no-cache $(PYTHON_SOURCES)
	$(VENV)/lint/bin/mypy --cache-dir=$(VENV)/mypy-cache $(PYTHON_SOURCES)

format-python: $(VENV)/lint/installed
	$(VENV)/lint/bin/ruff format --quiet --no-cache $(PYTHON_SOURCES)
