# `make` builds libstdmm with any C99 compiler. README.md describes the other targets.
CFLAGS ?= -O2
VERILATOR ?= verilator
PYTHON ?= python3

# The unit under test: its files and any options for Verilator, its class, and its products a block.
RTL ?= examples/stdmm_unit.v
CLASS ?= unit-16
LANES ?= $(if $(filter unit-16,$(CLASS)),16,32)
ARITHMETIC ?= blocked
# How the simulation is compiled. -O0 builds soonest, and -O2 runs fastest.
OPT ?= -O1

OBJECTS := $(patsubst %.c,build/%.o,$(wildcard src/*.c dpi/*.c))
KNOWN_CLASS = $(or $(filter unit-16 unit-8 unit-mx,$(CLASS)), \
	$(error the examples have no ports for $(CLASS): set CLASS to unit-16 or unit-8 or unit-mx))
VERILATE = $(VERILATOR) --binary --timescale 1ns/1ns -Wno-fatal -Wno-lint -Wno-style -Wno-UNOPTFLAT \
	-GCLASS='"$(KNOWN_CLASS)"' -GLANES=$(LANES) \
	-MAKEFLAGS "-s OPT_FAST=$(OPT) OPT_GLOBAL=-O0 VM_PARALLEL_BUILDS=0"

.PHONY: all bench scoreboard fault results cocotb clean

all: libstdmm.a libstdmm.so

build/%.o: %.c $(wildcard include/*.h src/*.h)
	@mkdir -p $(@D)
	$(CC) -std=c99 -fPIC -Iinclude $(CFLAGS) -c -o $@ $<

# Verilator does not see that the bench has to be linked again.
libstdmm.a: $(OBJECTS)
	@rm -f build/bench/Vbench
	$(AR) rcs $@ $^

libstdmm.so: $(OBJECTS)
	$(CC) -shared $(CFLAGS) $(LDFLAGS) -o $@ $^

examples/stdmm_unit.v:
	@echo "$@ is missing: install stdmm with its extra rtl, and run stdmm verilog unit-16 --out $@" >&2
	@false

# Verilator itself knows whether there is anything to build again.
bench: libstdmm.a $(filter examples/stdmm_unit.v,$(RTL))
	$(VERILATE) --Mdir build/bench --top-module bench -LDFLAGS ../../libstdmm.a \
		$(if $(filter examples/stdmm_unit.v,$(RTL)),+define+STDMM_OWN_UNIT) \
		$(wildcard dpi/*.sv) examples/scoreboard.sv examples/bench.sv $(RTL)

scoreboard: bench
	build/bench/Vbench +arithmetic=$(ARITHMETIC) $(ARGS)

fault: bench
	$(if $(filter examples/stdmm_unit.v,$(RTL)),,$(error the fault is planted in our own unit: leave out RTL))
	build/bench/Vbench +fault $(ARGS) | tee build/fault.log
	@grep -q MISMATCH build/fault.log && echo "The scoreboard caught the planted fault."

results: $(filter examples/stdmm_unit.v,$(RTL))
	@test -f "$(BUNDLE)/bundle.svh" || \
		{ echo "Set BUNDLE to the full path of a folder from stdmm export --form memh" >&2; false; }
	@mkdir -p build
	$(VERILATE) --Mdir build/testbench --top-module testbench "-I$(BUNDLE)" \
		examples/testbench.sv $(RTL)
	cd "$(BUNDLE)" && "$(CURDIR)/build/testbench/Vtestbench" $(ARGS)

cocotb:
	$(PYTHON) examples/cocotb_block.py

clean:
	rm -rf build libstdmm.a libstdmm.so
