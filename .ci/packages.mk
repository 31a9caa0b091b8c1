# Debian's packages. Only the targets that say so install any.

BUILD_PACKAGES := gcc libc6-dev protobuf-c-compiler libprotobuf-c-dev libcpuinfo-dev libpthreadpool-dev libxnnpack-dev \
                  opencl-c-headers libminizip-dev zlib1g-dev
RUN_PACKAGES := ocl-icd-libopencl1 pocl-opencl-icd
TEST_PACKAGES := libcriterion-dev libonnx-testdata

.PHONY: packages
packages: ## install what building, running and testing need (Debian and Ubuntu; with sudo where needed)
	@.ci/install-packages $(BUILD_PACKAGES) $(RUN_PACKAGES) $(TEST_PACKAGES)

.PHONY: ci-packages
ci-packages:
	@.ci/install-packages $(BUILD_PACKAGES) $(RUN_PACKAGES) $(TEST_PACKAGES) \
	    clang clang-format clang-tidy shellcheck python3-venv libstb-dev g++ cmake pkg-config dpkg-dev \
	    gcc-aarch64-linux-gnu libc6-dev-arm64-cross gcc-arm-linux-gnueabihf libc6-dev-armhf-cross qemu-user
