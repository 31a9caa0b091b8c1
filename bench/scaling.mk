.PHONY: bench-scaling
bench-scaling: $(BUILD)/bin/rtbench $(VENV)/suite/installed ## time loading chains of 10,000 and 100,000 nodes
	@$(call python_in,suite) -m bench.peers.scaling --build=$(BUILD) --backend=$(BACKEND)
