# The registry lists every PRT_OPERATOR line, sorted by name.

OPERATOR_SOURCES := $(filter kernels/ops/%,$(LIBRARY_SOURCES))
LIBRARY_SOURCES += $(BUILD)/generated/operator_table.c

$(BUILD)/generated/operator_table.c: $(OPERATOR_SOURCES)
	@mkdir -p $(@D)
	sed -n 's/^PRT_OPERATOR(\([a-z]*\), \([A-Za-z0-9]*\),.*/\2 prt_operator_\1_\2/p' $^ | LC_ALL=C sort | awk ' \
	    BEGIN { print "#include \"kernels/ops/registry.h\"" } \
	    { print "extern const prt_operator " $$2 ";"; table = table "&" $$2 ",\n" } \
	    END { print "const prt_operator *const prt_operators[] = {\n" table "NULL};"; \
	          print "const size_t prt_operator_count = " NR ";" }' > $@
