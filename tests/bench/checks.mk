# The long runs of the checker's tests.

GRAPHS ?= 40
SEED ?= 1000
TRIALS ?= 300

.PHONY: soak fault-injection spoiling-trials
soak: $(TESTED)/bin/rttest ## compare every backend with the reference on thousands of random graphs (GRAPHS=, SEED=)
	GRAPHS=$(GRAPHS) SEED=$(SEED) $< --filter '*random_graphs/*'

INJECTED_MODELS = $(or $(MODELS),resnet18 mobilenetv2 mobilenetv3_small shufflenetv2 vit_tiny minilm)

fault-injection: $(TESTED)/bin/rttest ## inject a fault into one step of zoo models, 300 times, and count how often rtcheck names it
	@for name in $(INJECTED_MODELS); do test -d $(BUILD)/zoo/$$name || $(MAKE) zoo MODELS=$$name || exit; done
	CASES='$(addprefix $(BUILD)/zoo/,$(INJECTED_MODELS))' TRIALS=$(TRIALS) $< --filter 'fault_injection/whole_models'

# The same target under its released name.
spoiling-trials: fault-injection

.PHONY: planted-faults
planted-faults: $(TESTED)/bin/rttest ## plant faults in the goldens of every zoo model that is built, and count those caught
	@test -d $(BUILD)/zoo || { echo 'Run `make zoo` first.' >&2; exit 1; }
	@CASES="$(if $(MODELS),$(addprefix $(BUILD)/zoo/,$(MODELS)),$$(echo $(BUILD)/zoo/*))" TRIALS=100 \
	    $< --filter 'planted_faults/*'

.PHONY: zoo-rtcheck
zoo-rtcheck: $(TESTED)/bin/rtcheck ## run rtcheck on every zoo model that is built, with its golden (BACKEND=)
	@test -d $(BUILD)/zoo || { echo 'Run `make zoo` first.' >&2; exit 1; }
	@status=0; for name in $(or $(MODELS),$$(ls $(BUILD)/zoo)); do set=$(BUILD)/zoo/$$name/test_data_set_0; \
	    text=$$($< $(BUILD)/zoo/$$name/model.onnx --backend=$(BACKEND) --threads=$(BENCH_THREADS) \
	        --inputs=$$set --golden=$$set) || status=1; \
	    printf '%-26s %s\n' $$name "$$(echo "$$text" | head -n 1)"; \
	done; exit $$status
