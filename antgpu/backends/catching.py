"""`primitives.raises`, for both compilers. Their own `try` needs a runtime that kernels lack."""

from typing import Any

from llvmlite import ir


def catching_call(typing_context: Any, function: Any, arguments: Any, boolean: Any) -> Any:
    """An intrinsic's signature and code: call a function, and keep its status instead of passing it on."""
    signature = function.get_call_type(typing_context, tuple(arguments), {})
    compiled = function.dispatcher.overloads[signature.args]

    def generate(context: Any, builder: ir.IRBuilder, _: Any, args: Any) -> ir.Value:
        context.add_linking_libs([compiled.library])
        values = [
            context.cast(builder, builder.extract_value(args[1], index), given, wanted)
            for index, (given, wanted) in enumerate(zip(arguments, signature.args, strict=True))
        ]
        status, _ = context.call_internal_no_propagate(builder, compiled.fndesc, signature, values)
        return status.is_error

    return boolean(function, arguments), generate
