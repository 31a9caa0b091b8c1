# Formatting, static analysis and the order of the layers. FILES narrows `format` and `tidy`.

FILES ?= $(sort $(shell find runtime kernels backends loader bench tests examples -name '*.[ch]'))

.PHONY: lint format check-format tidy check-layers
lint: check-format tidy check-layers lint-python ## check formatting, static analysis and include order

format: ## reformat the C sources
	clang-format -i $(FILES)

check-format:
	clang-format --dry-run --Werror $(FILES)

tidy: $(addprefix tidy/,$(filter %.c,$(FILES)))

tidy/%: | $(GENERATED_HEADERS)
	@clang-tidy --quiet $* -- -std=c11 $(PROJECT_CPPFLAGS) $(EXTRA_CFLAGS) 2>&1 | { ! grep -v 'warnings\? generated'; }

check-layers:
	.ci/check-layers
