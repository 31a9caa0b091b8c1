# The example in docs/extending.md. It gets the options of the tests' own build, whose objects it reuses.

.PHONY: test-extending
test-extending: $(TESTED)/bin/rttest ## add the example in docs/extending.md to a copy of the tree, build it and run it
	@tests/docs/check-extending '$(MAKE) ASSERTIONS=$(or $(ASSERTIONS),1)' $(TESTED)
