"""Gives the reference each docstring as `help()` shows it, with the arguments that are documented once."""

import griffe

import polareval as pe


class SharedArguments(griffe.Extension):
    def on_package(self, *, pkg, **_):
        for package in (name for name in pe.__all__ if hasattr(getattr(pe, name), "_SHARED")):
            for name in getattr(pe, package).__all__:
                if (docstring := pkg[package][name].docstring) and callable(own := getattr(getattr(pe, package), name)):
                    docstring.value = griffe.Docstring(own.__doc__).value
