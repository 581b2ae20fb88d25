//! Every stage's name and description, which the printer and the parser share.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use shadelane_ir::Op;

/// The most slots that one stage works on, as in Skia.
pub(crate) const MAX_WIDTH: usize = 4;

/// A lane is active while all three are set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Mask {
    Condition,
    Loop,
    Return,
}

/// When a branch is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum When {
    Always,
    AnyActive,
    NoneActive,
    AllActive,
    NoActiveEqual,
}

/// What a stage does. Where it writes operands, those are its first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Compute(Op),
    /// The result is also the first operand.
    Update(Op),
    Not,
    Copy,
    CopyConstant,
    Splat,
    CopyUniform,
    CopyMasked,
    InitMasks,
    StoreMask(Mask),
    LoadMask(Mask),
    MergeCondition,
    MergeInverseCondition,
    MergeLoop,
    MaskOff(Mask),
    Continue,
    Reenable,
    Label,
    Branch(When),
    Rewind,
    StoreCoordinates,
    StoreSource,
    StoreDestination,
    StoreDevice,
    StoreInput,
    LoadSource,
    LoadOutput,
    /// An op on a memory, or one with an effect.
    Effect(Op),
    LoadUniform,
    Invoke(shadelane_ir::Stage),
    Texture,
    Trace(Op),
}

impl Kind {
    pub fn writes_first_operand(self) -> bool {
        use Kind::*;
        match self {
            Effect(op) => op.result_type() != Some(shadelane_ir::Type::Void),
            Compute(_) | Update(_) | Not | Copy | CopyConstant | Splat | CopyUniform => true,
            CopyMasked | StoreMask(_) | Continue | LoadUniform | Invoke(_) | Texture => true,
            StoreCoordinates | StoreSource | StoreDestination | StoreDevice | StoreInput => true,
            _ => false,
        }
    }
}

/// One way to write a stage.
pub(crate) struct Form {
    pub kind: Kind,
    /// A `#` stands before the noun that gives the width: `slot`, or `3_slots`.
    name: String,
    /// `{}` is an operand of the stage's width, `{2}` one of two slots, `{*}` one of any number,
    /// and `{t}` other text.
    description: String,
}

/// A gap in a description.
#[derive(Clone, Copy)]
pub(crate) enum Hole {
    Slots(Option<usize>),
    Text,
}

/// The first form of a kind is the one that we write. Later ones are older spellings of Skia's.
#[rustfmt::skip]
const FIXED: &[(Kind, &str, &str)] = {
    use Kind::*;
    use shadelane_ir::Stage;
    &[
    (Not, "bitwise_not_#int", "{} = ~{}"),
    (Copy, "copy_#slot_unmasked", "{} = {}"),
    (Copy, "zero_#slot_unmasked", "{} = {}"),
    (CopyConstant, "copy_#constant", "{} = {}"),
    (Splat, "splat_#constant", "{} = {}"),
    (CopyUniform, "copy_#uniform", "{} = {}"),
    (CopyMasked, "copy_#slot_masked", "{} = Mask({})"),
    (InitMasks, "init_lane_masks", "CondMask = LoopMask = RetMask = true"),
    (StoreMask(Mask::Condition), "store_condition_mask", "{} = CondMask"),
    (StoreMask(Mask::Loop), "store_loop_mask", "{} = LoopMask"),
    (StoreMask(Mask::Return), "store_return_mask", "{} = RetMask"),
    (LoadMask(Mask::Condition), "load_condition_mask", "CondMask = {}"),
    (LoadMask(Mask::Loop), "load_loop_mask", "LoopMask = {}"),
    (LoadMask(Mask::Return), "load_return_mask", "RetMask = {}"),
    (MergeCondition, "merge_condition_mask", "CondMask = {} & {}"),
    (MergeInverseCondition, "merge_inv_condition_mask", "CondMask = {} & ~{}"),
    (MergeLoop, "merge_loop_mask", "LoopMask &= {}"),
    (MaskOff(Mask::Loop), "mask_off_loop_mask", "LoopMask &= ~(CondMask & LoopMask & RetMask)"),
    (MaskOff(Mask::Return), "mask_off_return_mask", "RetMask &= ~(CondMask & LoopMask & RetMask)"),
    (Continue, "continue_op", "{} |= Mask(0xFFFFFFFF); LoopMask &= ~(CondMask & LoopMask & RetMask)"),
    (Reenable, "reenable_loop_mask", "LoopMask |= {}"),
    (Label, "label", "label {t}"),
    (Branch(When::Always), "jump", "jump {t}"),
    (Branch(When::AnyActive), "branch_if_any_lanes_active", "branch_if_any_lanes_active {t}"),
    (Branch(When::AnyActive), "branch_if_any_active_lanes", "branch_if_any_active_lanes {t}"),
    (Branch(When::NoneActive), "branch_if_no_lanes_active", "branch_if_no_lanes_active {t}"),
    (Branch(When::NoneActive), "branch_if_no_active_lanes", "branch_if_no_active_lanes {t}"),
    (Branch(When::AllActive), "branch_if_all_lanes_active", "branch_if_all_lanes_active {t}"),
    (Branch(When::NoActiveEqual), "branch_if_no_active_lanes_eq", "branch {t} if no lanes of {} == {}"),
    (Rewind, "stack_rewind", ""),
    (StoreCoordinates, "store_src_rg", "{2} = src.rg"),
    (StoreSource, "store_src", "{4} = src.rgba"),
    (StoreDestination, "store_dst", "{4} = dst.rgba"),
    (StoreDevice, "store_device_xy01", "{4} = DeviceCoords.xy01"),
    (StoreInput, "store_input", "{} = {t}"),
    (LoadSource, "load_src", "src.rgba = {4}"),
    (LoadOutput, "load_output", "{t} = {}"),
    (LoadUniform, "copy_from_indirect_uniform_unmasked", "{} = Indirect({t} + {})"),
    (Effect(Op::Load), "copy_from_indirect_unmasked", "{} = Indirect({t} + {})"),
    (Effect(Op::Store), "copy_to_indirect_masked", "Indirect({t} + {}) = Mask({})"),
    (Effect(Op::Length), "buffer_length", "{} = length({t})"),
    (Effect(Op::Atomic), "atomic_masked", "{} = {t}(Indirect({t} + {}), {}, {})"),
    (Effect(Op::Ddx), "dfdx_float", "{} = dFdx({})"),
    (Effect(Op::Ddy), "dfdy_float", "{} = dFdy({})"),
    (Effect(Op::Discard), "discard", ""),
    (Effect(Op::Barrier), "barrier", ""),
    (Effect(Op::Fence), "memory_barrier", ""),
    (Invoke(Stage::Shader), "invoke_shader", "{4} = {t}.eval({2})"),
    (Invoke(Stage::ColorFilter), "invoke_color_filter", "{4} = {t}.eval({4})"),
    (Invoke(Stage::Blender), "invoke_blender", "{4} = {t}.eval({8})"),
    (Texture, "invoke_texture", "{*} = {t}({*}) as {t}"),
    (Trace(Op::TraceLine), "trace_line", "TraceLine({t}) when {} is true"),
    (Trace(Op::TraceWrite), "trace_var", "TraceVar({t}) when {} is true"),
    (Trace(Op::TraceEnter), "trace_enter", "TraceEnter({t}) when {} is true"),
    (Trace(Op::TraceExit), "trace_exit", "TraceExit({t}) when {} is true"),
    (Trace(Op::TraceScope), "trace_scope", "TraceScope({t}) when {} is true"),
    ]
};

const OPERATORS: &[(Op, &str, &str)] = &[
    (Op::FAdd, "add_#float", "+"),
    (Op::FSub, "sub_#float", "-"),
    (Op::FMul, "mul_#float", "*"),
    (Op::FDiv, "div_#float", "/"),
    (Op::IAdd, "add_#int", "+"),
    (Op::ISub, "sub_#int", "-"),
    (Op::IMul, "mul_#int", "*"),
    (Op::SDiv, "div_#int", "/"),
    (Op::UDiv, "div_#uint", "/"),
    (Op::SRem, "rem_#int", "%"),
    (Op::URem, "rem_#uint", "%"),
    (Op::And, "bitwise_and_#int", "&"),
    (Op::Or, "bitwise_or_#int", "|"),
    (Op::Xor, "bitwise_xor_#int", "^"),
    (Op::Shl, "shift_left_#int", "<<"),
    (Op::SShr, "shift_right_#int", ">>"),
    (Op::UShr, "shift_right_#uint", ">>"),
];

/// An op that is in no table goes by its name in the IR.
const FUNCTIONS: &[(Op, &str, &str)] = &[
    (Op::Select, "select_#slot", "select"),
    (Op::FEq, "cmpeq_#float", "equal"),
    (Op::FNe, "cmpne_#float", "notEqual"),
    (Op::FLt, "cmplt_#float", "lessThan"),
    (Op::FLe, "cmple_#float", "lessThanEqual"),
    (Op::IEq, "cmpeq_#int", "equal"),
    (Op::INe, "cmpne_#int", "notEqual"),
    (Op::SLt, "cmplt_#int", "lessThan"),
    (Op::SLe, "cmple_#int", "lessThanEqual"),
    (Op::ULt, "cmplt_#uint", "lessThan"),
    (Op::ULe, "cmple_#uint", "lessThanEqual"),
    (Op::FNeg, "negate_#float", "negate"),
    (Op::FAbs, "abs_#float", "abs"),
    (Op::IAbs, "abs_#int", "abs"),
    (Op::FMin, "min_#float", "min"),
    (Op::FMax, "max_#float", "max"),
    (Op::SMin, "min_#int", "min"),
    (Op::SMax, "max_#int", "max"),
    (Op::UMin, "min_#uint", "min"),
    (Op::UMax, "max_#uint", "max"),
    (Op::SToF, "cast_to_float_from_#int", "IntToFloat"),
    (Op::UToF, "cast_to_float_from_#uint", "UintToFloat"),
    (Op::FToS, "cast_to_int_from_#float", "FloatToInt"),
    (Op::FToU, "cast_to_uint_from_#float", "FloatToUint"),
    (Op::InverseSqrt, "invsqrt_#float", "inversesqrt"),
    (Op::Pow, "pow_#float", "pow"),
];

/// These are written as other stages, or hold only for some operands.
const UNLISTED: &[Op] = &[
    Op::BAnd,
    Op::BOr,
    Op::BXor,
    Op::BNot,
    Op::FToSInRange,
    Op::Scale,
];

pub(crate) struct Forms {
    all: Vec<Form>,
    by_kind: FxHashMap<Kind, usize>,
    /// Each form that has the name, and the width that the name gives.
    by_name: FxHashMap<String, Vec<(usize, usize)>>,
}

pub(crate) static FORMS: LazyLock<Forms> = LazyLock::new(|| {
    let mut forms = Forms {
        all: Vec::new(),
        by_kind: FxHashMap::default(),
        by_name: FxHashMap::default(),
    };
    for &(kind, name, description) in FIXED {
        forms.add(kind, name, description.to_owned());
    }
    for &(op, name, symbol) in OPERATORS {
        forms.add(
            Kind::Compute(op),
            name,
            format!("{{}} = {{}} {symbol} {{}}"),
        );
        forms.add(Kind::Update(op), name, format!("{{}} {symbol}= {{}}"));
    }
    let call = |op: Op, name| format!("{{}} = {name}({})", ["{}"; 3][..op.arity()].join(", "));
    for &(op, name, function) in FUNCTIONS {
        forms.add(Kind::Compute(op), name, call(op, function));
    }
    for &op in Op::ALL {
        let is_listed = op.evaluate([0; 4]).is_some() && !UNLISTED.contains(&op);
        if is_listed && forms.of(Kind::Compute(op)).is_none() {
            let noun = if op.is_arithmetic() { "float" } else { "slot" };
            let name = format!("{}_#{noun}", op.name());
            forms.add(Kind::Compute(op), &name, call(op, op.name()));
        }
    }
    forms
});

impl Forms {
    fn add(&mut self, kind: Kind, name: &str, description: String) {
        let index = self.all.len();
        let form = Form {
            kind,
            name: name.to_owned(),
            description,
        };
        for width in 1..=if form.has_widths() { MAX_WIDTH } else { 1 } {
            let named = self.by_name.entry(form.name(width)).or_default();
            named.push((index, width));
        }
        self.by_kind.entry(kind).or_insert(index);
        self.all.push(form);
    }

    pub fn of(&self, kind: Kind) -> Option<&Form> {
        self.by_kind.get(&kind).map(|&index| &self.all[index])
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = (&Form, usize)> {
        let found = self.by_name.get(name).into_iter().flatten();
        found.map(|&(index, width)| (&self.all[index], width))
    }
}

impl Form {
    pub fn has_widths(&self) -> bool {
        self.name.contains('#')
    }

    pub fn name(&self, width: usize) -> String {
        match self.name.split_once('#') {
            Some((start, rest)) if width > 1 => {
                let (noun, end) = rest.split_at(rest.find('_').unwrap_or(rest.len()));
                format!("{start}{width}_{noun}s{end}")
            }
            _ => self.name.replace('#', ""),
        }
    }

    /// The description's first words, and then each hole with the words that follow it.
    pub fn pieces(&self, width: usize) -> (&str, Vec<(Hole, &str)>) {
        let mut parts = self.description.split('{');
        let start = parts.next().unwrap_or_default();
        let holes = parts.filter_map(|part| part.split_once('}'));
        let holes = holes.map(|(hole, after)| match hole {
            "t" => (Hole::Text, after),
            "" => (Hole::Slots(Some(width)), after),
            count => (Hole::Slots(count.parse().ok()), after),
        });
        (start, holes.collect())
    }
}
