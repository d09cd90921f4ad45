"""One PTX instruction as one C statement. Registers are 64-bit patterns. Anything unknown is an error."""

import re

SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "rem": "%", "and": "&", "or": "|", "xor": "^"}
RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
RELATIONS |= {"lo": "<", "ls": "<=", "hi": ">", "hs": ">="}
ROUNDINGS = {"rzi": "trunc", "rni": "nearbyint", "rmi": "floor", "rpi": "ceil"}
UNSUPPORTED = {"approx", "full", "ftz", "sat", "rz", "rm", "rp", "cc", "shared"}


def width(kind):
    return 1 if kind == "pred" else int(kind[1:])


def c_type(kind):
    return "uint8_t" if kind == "pred" else f"{'int' if kind[0] == 's' else 'uint'}{width(kind)}_t"


def read(operand, kind):
    if re.fullmatch(r"0[fd][0-9A-Fa-f]+", operand):
        operand = f"0x{operand[2:]}ull"
    elif re.fullmatch(r"-?(\d+|0x[0-9A-Fa-f]+)U?", operand):
        operand = f"{operand.rstrip('U')}ull"
    if kind == "pred":
        return f"({operand} != 0)"
    return f"as_{kind}({operand})" if kind[0] == "f" else f"(({c_type(kind)})({operand}))"


def write(register, kind, value):
    return (
        f"{register} = from_{kind}({value});"
        if kind[0] == "f"
        else f"{register} = ({c_type(kind)})({value});"
    )


def members(operand):
    return [member.strip() for member in operand.strip("{}").split(",")]


def memory(address, kind, count, access):
    """A pointer to `count` items, checked as the one access that it is."""
    return f"(({c_type(kind)} *)checked({address.strip('[]')}, {count * width(kind) // 8}, {access}))"


def load(modifiers, target, address):
    kind, targets = modifiers[-1], members(target)
    if "param" in modifiers:
        return f"{target} = ({c_type(kind)})parameters[{int(address.strip('[]').rpartition('_')[2])}];"
    copies = " ".join(f"{register} = items[{i}];" for i, register in enumerate(targets) if register != "_")
    return f"{{ {c_type(kind)} *items = {memory(address, kind, len(targets), 'READ')}; {copies} }}"


def store(modifiers, address, source):
    kind, sources = f"b{width(modifiers[-1])}", members(source)
    copies = " ".join(f"items[{i}] = {read(value, kind)};" for i, value in enumerate(sources))
    return f"{{ {c_type(kind)} *items = {memory(address, kind, len(sources), 'WRITE')}; {copies} }}"


def atomic(modifiers, *operands):
    if "add" not in modifiers or modifiers[-1][0] == "f":
        raise NotImplementedError
    *target, address, value = operands
    kind, keep = modifiers[-1], "".join(f"{register} = *item;" for register in target if register != "_")
    operands = f"{c_type(kind)} *item = {memory(address, kind, 1, 'ATOMIC')}, step = {read(value, kind)};"
    return f"{{ {operands} {keep} *item += step; }}"


def move(modifiers, target, source):
    kind = modifiers[-1]
    if source.startswith("{"):
        part = width(kind) // len(members(source))
        return write(
            target,
            kind,
            " | ".join(
                f"(uint64_t){read(m, f'b{part}')} << {i * part}" for i, m in enumerate(members(source))
            ),
        )
    if target.startswith("{"):
        part = width(kind) // len(members(target))
        return " ".join(
            write(m, f"b{part}", f"{source} >> {i * part}") for i, m in enumerate(members(target)) if m != "_"
        )
    return write(target, kind, read(source, kind))


def convert(modifiers, target, source):
    *roundings, to, kind = modifiers
    value = read(source, kind)
    if roundings and roundings[0] in ROUNDINGS:
        value = f"{ROUNDINGS[roundings[0]]}({value})"
    if "sat" in roundings:  # to a float from 0 to 1, and NaN to 0
        if to[0] != "f":
            raise NotImplementedError
        value = f"{value} > 1 ? 1 : {value} > 0 ? {value} : 0"
    if kind[0] == "f" and to[0] != "f":
        top = f"((__int128)1 << {width(to) - (to[0] == 's')})"
        value = f"saturated({value}, {f'-{top}' if to[0] == 's' else 0}, {top} - 1)"
    return write(target, to, value)


def compare(modifiers, target, left, right):
    relation, kind = modifiers
    left, right = read(left, kind), read(right, kind)
    if kind[0] != "f":
        return f"{target} = {left} {RELATIONS[relation]} {right};"
    unordered = f"isunordered({left}, {right})"
    if relation in ("nan", "num"):
        return f"{target} = {'!' * (relation == 'num')}{unordered};"
    return f"{target} = {unordered} ? {int(relation[2:] == 'u')} : {left} {RELATIONS[relation[:2]]} {right};"


def multiply(modifiers, target, left, right, addend="0"):
    half, kind = modifiers
    result = f"{kind[0]}{2 * width(kind)}" if half == "wide" else kind
    product = f"(__int128){read(left, kind)} * {read(right, kind)} >> {width(kind) * (half == 'hi')}"
    return write(target, result, f"({product}) + {read(addend, result)}")


def float_expression(opcode, kind, values):
    suffix = "f" * (kind == "f32")
    calls = {"min": "fmin", "max": "fmax", "abs": "fabs", "sqrt": "sqrt", "fma": "fma"}
    if opcode in calls:
        return f"{calls[opcode]}{suffix}({', '.join(values)})"
    if opcode in ("neg", "rcp"):
        return f"{'-' if opcode == 'neg' else '1 / '}{values[0]}"
    return f"{values[0]} {SYMBOLS[opcode]} {values[1]}"


def integer_expression(opcode, modifiers, operands):
    kind = modifiers[-1]
    bits, (a, b, c) = width(kind), (read(operand, kind) for operand in (*operands, "0", "0")[:3])
    if opcode in ("shl", "shr"):
        count = read(operands[1], "u32")
        return f"(__int128){a} {'<<' if opcode == 'shl' else '>>'} ({count} > {bits} ? {bits} : {count})"
    if opcode == "shf" and modifiers[1] == "wrap":
        pair = f"((uint64_t){b} << 32 | {a})"
        return f"{pair} << ({c} & 31) >> 32" if modifiers[0] == "l" else f"{pair} >> ({c} & 31)"
    if opcode == "bfe":
        field = f"({c_type(kind)})((uint64_t){a} << ({bits} - {b} - {c}))"
        return f"{field} >> ({bits} - {c})"
    if opcode == "bfi":
        mask = f"((1ull << {operands[3]}) - 1) << {c}"
        return f"({b} & ~({mask})) | ({a} << {c} & ({mask}))"
    if opcode == "prmt" and len(modifiers) == 1:
        return f"permuted((uint64_t){b} << 32 | {a}, {c})"
    simple = {
        "min": f"{a} < {b} ? {a} : {b}",
        "max": f"{a} > {b} ? {a} : {b}",
        "abs": f"{a} < 0 ? -{a} : {a}",
        "neg": f"-{a}",
        "not": f"!{a}" if kind == "pred" else f"~{a}",
        "div": f"{a} / DIVISOR({b})",
        "rem": f"{a} % DIVISOR({b})",
    }
    return simple.get(opcode) or f"{a} {SYMBOLS[opcode]} {b}"


HANDLERS = {"ld": load, "st": store, "atom": atomic, "red": atomic, "mov": move, "cvta": move}
HANDLERS |= {"cvt": convert, "setp": compare}


def translate(instruction):
    name, _, rest = instruction.partition(" ")
    opcode, *modifiers = name.split(".")
    operands = [operand.strip() for operand in re.findall(r"\s*(\{[^}]*\}|[^,]+)", rest)]
    if opcode in ("ret", "exit", "bra", "trap"):
        return f"goto {rest};" if opcode == "bra" else "fail(TRAP, 0);" if opcode == "trap" else "return;"
    if UNSUPPORTED & set(modifiers) - ({"sat"} if opcode == "cvt" else set()):
        raise NotImplementedError(instruction)
    try:
        kind, (target, *sources) = modifiers[-1], operands
        if opcode in HANDLERS:
            return HANDLERS[opcode](modifiers, *operands)
        if opcode == "selp":
            return write(target, kind, f"{sources[2]} ? {read(sources[0], kind)} : {read(sources[1], kind)}")
        if kind[0] == "f":
            return write(
                target, kind, float_expression(opcode, kind, [read(source, kind) for source in sources])
            )
        if opcode in ("mul", "mad"):
            return multiply(modifiers, *operands)
        return write(target, kind, integer_expression(opcode, modifiers, sources))
    except (IndexError, KeyError, NotImplementedError, TypeError, ValueError) as error:
        raise NotImplementedError(instruction) from error
