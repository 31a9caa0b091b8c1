# The long runs of two tests. Both take their size from the environment.

GRAPHS ?= 40
SEED ?= 1000
TRIALS ?= 300

.PHONY: soak spoiling-trials
soak: $(BUILD)/bin/rttest ## compare every backend with the reference on thousands of random graphs (GRAPHS=, SEED=)
	GRAPHS=$(GRAPHS) SEED=$(SEED) $< --filter '*random_graphs/*'

SPOILED_MODELS = $(or $(MODELS),resnet18 mobilenetv2 mobilenetv3_small shufflenetv2 vit_tiny minilm)

spoiling-trials: $(BUILD)/bin/rttest ## spoil one step of zoo models, 300 times, and count how often rtcheck names it
	@for name in $(SPOILED_MODELS); do test -d $(BUILD)/zoo/$$name || $(MAKE) zoo MODELS=$$name || exit; done
	CASES='$(addprefix $(BUILD)/zoo/,$(SPOILED_MODELS))' TRIALS=$(TRIALS) $< --filter 'spoiling/whole_models'
