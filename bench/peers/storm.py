"""Storm's least long-run mean reward of a PRISM file. Prints it, its seconds and the states."""

import sys
import time

import stormpy

began = time.perf_counter()
program = stormpy.parse_prism_program(sys.argv[1])
properties = stormpy.parse_properties("Rmin=? [ LRA ]", program)
model = stormpy.build_model(program, properties)
result = stormpy.model_checking(model, properties[0], only_initial_states=True)
print(result.get_value(model.initial_states[0]), time.perf_counter() - began, model.nr_states)
