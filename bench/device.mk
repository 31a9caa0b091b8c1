# Single OpenCL kernels beside the driver's own copy and CLBlast (Debian's libclblast1).

.PHONY: bench-device
bench-device: $(BUILD)/bin/rtbench $(BUILD)/venv/peers/installed ## time OpenCL copies and MatMul beside the driver and CLBlast
	@$(call python_in,peers) -m bench.peers.device --build=$(BUILD) --rounds=$(ROUNDS) $(BENCH_FLAGS)
