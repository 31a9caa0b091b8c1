# Everything that CI samples or leaves out, whole. Fuzzing and the benchmarks have targets of their own.

override FULLY = $(MAKE) --no-print-directory -j1

.PHONY: check-full
check-full: ci-packages ## run the slow suites whole, and the model zoo on every backend (hours)
	@$(MAKE) -s $(IN_PARALLEL) test-programs
	@$(FULLY) test-sanitizers test-routing
	@$(FULLY) conformance-full soak judge-graphs judge-opinfo judge-tflite check-tflite judge-conversions
	@for backend in cpu xnnpack gpu; do $(FULLY) zoo-check zoo-rtcheck BACKEND=$$backend || exit; done
	@$(FULLY) fault-injection planted-faults fuzz-damaged test-clang coverage
	@$(FULLY) test-aarch64 arm-report test-armhf test-systems
	@$(FULLY) opencl-packages test-oclgrind test-offline ALL_VARIANTS=1
	@$(FULLY) test-intel gpu-report
	@$(FULLY) test-debian13 DEBIAN13_TARGETS='test test-rusticl'
	@$(FULLY) test-small SMALL_CASE=$(BUILD)/zoo/mobilenetv2 SMALL_BYTES=300000
