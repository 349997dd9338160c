import ast
import subprocess
import sys

import pytest

from stdmm.core import blocked, rounding
from stdmm.core.formats import BINARY32
from stdmm.core.values import finite
from stdmm_proofs import mutants
from stdmm_proofs.mutants.listing import source_of


def the(scope, new):
    return next(x for x in mutants.every() if (x.scope, x.new) == (scope, new))


def test_ids_are_distinct_and_a_sample_follows_its_seed():
    assert len({mutant.id for mutant in mutants.every()}) == len(mutants.every()) >= 400
    assert mutants.sample(9, 1) == mutants.sample(20, 1)[:9] != mutants.sample(9, 2)


def test_a_mutant_is_another_valid_program():
    for mutant in mutants.sample(150, 0):
        source = source_of(mutant.module)
        assert ast.dump(ast.parse(mutant.apply(source))) != ast.dump(ast.parse(source))


def test_a_patch_reaches_the_real_core_and_is_undone():
    with mutants.patched(the("cut", "count")):
        assert blocked.cut(finite(-7, 0), 1) == 3
    assert blocked.cut(finite(-7, 0), 1) == -3
    with pytest.raises(ValueError, match="acts at import"), mutants.patched(the("TILE", "33")):
        pass


def test_a_name_that_the_module_does_not_import_still_has_its_meaning():
    with mutants.patched(the("project", "ONE")):
        assert rounding.project(finite(0, 0), BINARY32) == 0x3F800000


def test_an_installed_mutant_is_imported_without_a_solver():
    program = (
        "import sys; sys.modules['z3'] = None; from stdmm_proofs import mutants; "
        f"mutants.install(next(x for x in mutants.every() if x.id == '{the('TILE', '33').id}')); "
        "from stdmm.core.causal import TILE; print(TILE)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "33\n"
