"""The earlier names of modules and classes, which pickles hold. Each still imports."""

import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

_MODULES = {
    "scopa_agents.baselines": "scopa_agents.scripted.baselines",
    "scopa_agents.champion": "scopa_agents.search.champion",
    "scopa_agents.crowd": "scopa_agents.seats",
    "scopa_agents.features": "scopa_env.network_inputs",
    "scopa_agents.heuristic": "scopa_agents.scripted.heuristic",
    "scopa_agents.ismcts": "scopa_agents.search.ismcts",
    "scopa_agents.packing": "scopa_agents.networks.packing",
    "scopa_agents.runs": "scopa_agents.networks.runs",
    "scopa_agents.shipped": "scopa_agents.networks.shipped",
    "scopa_agents.torch_networks": "scopa_agents.networks.torch_networks",
    "scopa_agents.trained": "scopa_agents.networks.trained",
}
_CLASSES = {"Crowd": "Seats"}


class _Aliases(MetaPathFinder, Loader):
    def find_spec(self, name: str, *_where: object, **_more: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _MODULES else None

    def exec_module(self, module: ModuleType) -> None:
        present = vars(importlib.import_module(_MODULES[module.__name__]))
        vars(module).update({name: present[name] for name in present if not name.startswith("__")})
        vars(module).update({old: present[new] for old, new in _CLASSES.items() if new in present})


def keep_earlier_names() -> None:
    sys.meta_path.append(_Aliases())
