# The random graphs and one-node sweeps, with ONNX Runtime's values. docs/judges.md describes them.

JUDGE_GRAPHS ?= 3000
JUDGE_SWEEPS ?= 12000
JUDGE_GPU_SAMPLE ?= 400
JUDGE_BACKENDS ?= ref cpu xnnpack gpu

GRAPH_SOURCES := $(abspath $(BUILD))/judges/graph-sources
GRAPH_CASES := $(BUILD)/judges/graphs

# A device compiles programs for nearly every case, which is why gpu gets a sample.
.PHONY: judge-graphs judge-graphs-sample
judge-graphs: $(TESTED)/bin/rttest $(BUILD)/venv/peers/installed ## compare random graphs and attribute sweeps with ONNX Runtime (SEED=)
	@rm -rf $(GRAPH_SOURCES)
	@GRAPH_FOLDER=$(GRAPH_SOURCES) GRAPH_COUNT=$(JUDGE_GRAPHS) SEED=$(SEED) $< --filter 'cli_graph_cases/*'
	@$(call python_in,peers) -m bench.judges.graphs $(GRAPH_CASES) --drafts=$(GRAPH_SOURCES) --sweeps=$(JUDGE_SWEEPS) --seed=$(SEED)
	@rm -rf $(GRAPH_SOURCES)
	@status=0; for backend in $(JUDGE_BACKENDS); do echo "Graphs and sweeps on $$backend:"; \
	    $(TESTED)/bin/rtconform $(GRAPH_CASES) --backend=$$backend --threads=1 --jobs=$(shell nproc) \
	        $$([ $$backend != gpu ] || echo --sample=$(JUDGE_GPU_SAMPLE)) || status=1; \
	done; exit $$status

judge-graphs-sample: JUDGE_GRAPHS := 150
judge-graphs-sample: JUDGE_SWEEPS := 1200
judge-graphs-sample: JUDGE_GPU_SAMPLE := 20
judge-graphs-sample: judge-graphs ## the same on a fixed sample
