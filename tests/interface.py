"""The public names, arguments, settings and flags, in a form that can be stored and compared with a release's."""

import inspect

import typer

import renyinp
import renyinp.botorch
import renyinp.extend
from renyinp import cli
from renyinp.training.run import Training


def arguments(function):
    """Each argument's name, whether it can be given by position, and its default."""
    return [
        [
            each.name,
            each.kind is not each.KEYWORD_ONLY,
            "required" if each.default is each.empty else repr(each.default),
        ]
        for each in inspect.signature(function).parameters.values()
        if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
    ]


def of_class(path, kind):
    found = {path: arguments(kind.__init__) if "__init__" in vars(kind) else []}
    found |= {f"{path}.{field}": [] for field in getattr(kind, "_fields", ())}
    # A method stays when it moves to one of our own base classes.
    ours = [base for base in reversed(kind.__mro__) if base.__module__.startswith("renyinp.")]
    for name, member in {name: member for base in ours for name, member in vars(base).items()}.items():
        function = getattr(member, "__func__", member)
        if name.startswith("_") or name.endswith("_request"):
            continue
        if inspect.isfunction(function):
            found[f"{path}.{name}"] = arguments(function)
        elif isinstance(member, property):
            found[f"{path}.{name}"] = []
    return found


def of_settings(path, record):
    fields = record.model_fields
    return {
        path: [[name, False, "required" if each.is_required() else repr(each.default)] for name, each in fields.items()]
    }


def _one_value(default):
    """An option that may be repeated has a list as its default."""
    return default[0] if default else None


def of_command(name, command):
    found = []
    for each in command.params:
        is_argument = each.param_type_name == "argument"
        default = "required" if each.required else repr(_one_value(each.default) if each.multiple else each.default)
        found += [[flag, is_argument, default] for flag in (*each.opts, *each.secondary_opts)]
    return {f"command {name}": found}


def interface():
    found = {}
    for module in (renyinp, renyinp.extend, renyinp.botorch):
        for name in module.__all__:
            path, thing = f"{module.__name__}.{name}", getattr(module, name)
            found |= of_class(path, thing) if inspect.isclass(thing) else {path: arguments(thing)}
    for family in (renyinp.extend.ModelConfig, renyinp.extend.DataConfig, renyinp.extend.Objective):
        for name, member in family.members.items():
            found |= of_settings(f"{family.family} {name}", member)
    found |= of_settings("training", Training)
    for name, command in typer.main.get_command(cli.app).commands.items():
        found |= of_command(name, command)
    return found
