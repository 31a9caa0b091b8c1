# Decoding token by token, beside ONNX Runtime and llama.cpp.

RTBENCH ?= $(BUILD)/bin/rtbench

DECODE_BACKENDS ?= cpu gpu
DECODE_PEERS = $(or $(PEERS),onnxruntime llama)
FLOAT_DECODERS := smollm2 smollm2_opset23
LLAMA_MODEL := $(BUILD)/zoo/smollm2/q4_0.gguf

# For this processor, so that its loads are as wide as any contender's.
$(BUILD)/bin/bandwidth: bench/peers/decoding/bandwidth.c
	@mkdir -p $(@D)
	$(call announce,CC) $(CC) -std=c11 -D_GNU_SOURCE $(WARNINGS) -O3 -march=native -pthread $< -o $@

$(LLAMA_MODEL): $(BUILD)/venv/llama/installed
	@$(call python_in,llama) -m bench.peers.decoding.make_gguf $(@D) $@ 2> $@.log || { tail -n 1 $@.log >&2; false; }

.PHONY: bench-decode check-decode test-bench-decode
bench-decode: $(RTBENCH) $(BUILD)/bin/bandwidth $(BUILD)/venv/peers/installed ## time a prompt and a token beside ONNX Runtime and llama.cpp
	$(call build_missing,decoders)
	$(if $(filter llama,$(DECODE_PEERS)),-@$(MAKE) -s $(LLAMA_MODEL))
	@$(call python_in,peers) -m bench.peers.decode --build=$(BUILD) --rtbench=$(RTBENCH) --backend=$(BACKEND) \
	  --rounds=$(ROUNDS) --peers $(DECODE_PEERS) $(BENCH_FLAGS)

check-decode: $(RTBENCH) $(BUILD)/venv/peers/installed ## check that greedy tokens equal ONNX Runtime's
	$(call build_missing,$(FLOAT_DECODERS))
	@$(call python_in,peers) -m bench.peers.decoding.check --build=$(BUILD) --rtbench=$(RTBENCH) \
	  --backends $(DECODE_BACKENDS) --threads=$(BENCH_THREADS) $(or $(MODELS),$(FLOAT_DECODERS))

test-bench-decode: $(BUILD)/venv/peers/installed ## test the decoding benchmark's sums and verdicts
	@$(call python_in,peers) -m unittest --quiet tests/bench/peers/*_test.py
