# shellcheck shell=bash
# Bash completion for cudawhy. Commands, options and codes come from the program, so they are always its own.

_cudawhy_commands() {
    "${COMP_WORDS[0]}" --help 2>/dev/null | sed -nE 's/^  ([a-z]+) .*/\1/p'
}

_cudawhy_options() {
    "${COMP_WORDS[0]}" "$1" --help 2>/dev/null | grep -oE -e '--[a-z]+(-[a-z]+)*' | sort -u
    echo --help
}

_cudawhy_codes() {
    "${COMP_WORDS[0]}" explain </dev/null 2>/dev/null | sed -nE 's/^([a-z-]+)  .*/\1/p'
}

# One word a line. Where it offers nothing, bash completes file names.
_cudawhy_words() {
    local word=$1 previous=$2 command=${COMP_WORDS[1]}
    if ((COMP_CWORD == 1)); then
        _cudawhy_commands
        printf '%s\n' --help --version
        return
    fi
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
    case $command,$previous,$word in
    check,--require,*) printf '%s\n' full native ;;
    run,--format,*) printf '%s\n' text json ;;
    run,--level,*) printf '%s\n' off error warning note debug ;;
    run,--fallback,*) printf '%s\n' auto off retarget ;;
    run,--crash,*) printf '%s\n' auto exact keep ;;
    *,*,-*) _cudawhy_options "$command" ;;
    explain,* | run,--ignore,* | check,--ignore,*) _cudawhy_codes ;;
    run,run,[^./~]* | run,--,[^./~]*) compgen -c -- "$word" ;;
    esac
}

# Not compgen -W, which would expand the names of programs as if they were shell code.
_cudawhy() {
    local word
    COMPREPLY=()
    while IFS= read -r word; do
        [[ $word != "$2"* ]] || printf -v "COMPREPLY[${#COMPREPLY[@]}]" %q "$word"
    done < <(_cudawhy_words "$2" "$3")
}

complete -o default -F _cudawhy cudawhy
