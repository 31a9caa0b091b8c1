# The registry lists every PRT_OPERATOR line, sorted by name.
# WITHOUT="ml strings" leaves out those of the groups ml, sequences, signal and strings.

LEFT_OUT_SOURCES := $(foreach group,$(WITHOUT),$(or $(filter kernels/ops/$(group)/%,$(LIBRARY_SOURCES)), \
                                                    $(error WITHOUT names no group of operators: $(group))))
LIBRARY_SOURCES := $(filter-out $(LEFT_OUT_SOURCES),$(LIBRARY_SOURCES))
OPERATOR_SOURCES := $(filter kernels/ops/%,$(LIBRARY_SOURCES))
LIBRARY_SOURCES += $(BUILD)/generated/operator_table.c

# Changes only when the list of sources does, so that a file that is left out or removed remakes the table.
$(BUILD)/generated/operator_sources: FORCE
	@mkdir -p $(@D)
	@echo '$(OPERATOR_SOURCES)' | cmp -s - $@ || echo '$(OPERATOR_SOURCES)' > $@

.PHONY: FORCE
FORCE:

$(BUILD)/generated/operator_table.c: $(BUILD)/generated/operator_sources $(OPERATOR_SOURCES)
	@mkdir -p $(@D)
	sed -n 's/^PRT_OPERATOR(\([a-z]*\), \([A-Za-z0-9]*\),.*/\2 prt_operator_\1_\2/p' $(OPERATOR_SOURCES) | \
	  LC_ALL=C sort | awk ' \
	    BEGIN { print "#include \"kernels/ops/registry.h\"" } \
	    { print "extern const prt_operator " $$2 ";"; table = table "&" $$2 ",\n" } \
	    END { print "const prt_operator *const prt_operators[] = {\n" table "NULL};"; \
	          print "const size_t prt_operator_count = " NR ";" }' > $@
