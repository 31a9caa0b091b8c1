# Debian 13 has a later generation of XNNPACK, a later gcc and a later PoCL than Debian 12.

DEBIAN13_TARGETS ?= test

.PHONY: test-debian13
test-debian13: ## build and test in a Debian 13 root under build/ (needs root or sudo, and 2 GB)
	@.ci/install-packages debootstrap debian-archive-keyring
	$(if $(filter 0,$(shell id -u)),,sudo) tests/in-debian-root trixie $(BUILD)/debian13 \
	    "make $(BUILD_PACKAGES) $(RUN_PACKAGES) $(TEST_PACKAGES)" make $(DEBIAN13_TARGETS)
