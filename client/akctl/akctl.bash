# Completion for akctl, in bash. The commands and their options come from its --help.
# shellcheck shell=bash

_akctl() {
    local program=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} choices
    # Bash cuts --option=value at the equals sign.
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
    [[ $word == = ]] && word=
    case $COMP_CWORD:$previous:$word in
    1:*:-*) choices="--help --version" ;;
    1:* | 2:help:*) choices=$("$program" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\).*/\1/p') ;;
    *:*:-*) choices=$("$program" "$command" --help 2>/dev/null |
        sed -n '/^Options:/,/^$/s/^  \(-.,\|   \) \(--[a-z-]*\).*/\2/p') ;;
    2:reduce:* | 2:scan:* | *:--reduce:*) choices=$("$program" "$command" --help 2>/dev/null |
        sed -n '/^REDUCTION is/{n;s/,//gp}') ;;
    *:--method:*) choices=$("$program" "$command" --help 2>/dev/null |
        sed -n '/^METHOD is/{n;s/|/ /gp}') ;;
    *:--dtype:* | *:--result-type:*) choices="bool u8 i8 u16 i16 u32 i32 u64 i64 f16 bf16 f32 f64" ;;
    *:--index-type:*) choices="i64 u64 i32 u32" ;;
    *:--device:*) choices="auto local cpu cuda hip opencl" ;;
    *:--[a-z]*:*) choices=$("$program" "$command" --help 2>/dev/null |
        awk -v option="$previous" '$1 == option && gsub(/\|/, " ", $2) { print $2 }') ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _akctl akctl
