# shellcheck shell=bash
# Completion for perfrig. It asks the command itself, so plugins and jobs need no list here.

_perfrig_offer() {
    local word
    while IFS= read -r word; do
        [[ -n $word && $word == "$1"* ]] && COMPREPLY+=("${word:$2}")
    done
}

# _perfrig_listed PERFRIG WHAT KEY: the values of one key in `perfrig list WHAT --json`.
_perfrig_listed() {
    "$1" list "$2" --json 2>/dev/null | grep -oE "\"$3\": *\"[^\"]*\"" | cut -d'"' -f4
}

_perfrig() {
    local perfrig=$1 command=${COMP_WORDS[1]} words typed previous
    COMPREPLY=()

    # Bash also splits at : and =, which events and outputs hold, and replaces only the last piece.
    read -ra words <<<"${COMP_LINE:0:COMP_POINT}."
    typed=${words[-1]%.}
    previous=${words[-2]}
    local kept=$((${#typed} - ${#2})) position=$((${#words[@]} - 1))

    if ((position == 1)); then
        _perfrig_offer "$typed" 0 < <("$perfrig" --help | sed -n 's/^  \([a-z]\+\) .*/\1/p'
            printf '%s\n' --help --version)
        return
    fi
    if [[ " ${words[*]:0:position} " == *" -- "* ]]; then
        [[ $previous != -- ]] || _perfrig_offer "$typed" 0 < <(compgen -c -- "$typed")
        return
    fi

    case $command:$position:$previous:$typed in
    *:-e:* | *:--event:*)
        local before=${typed%"${typed##*[,{]}"} event
        _perfrig_offer "$typed" "$kept" < <(_perfrig_listed "$perfrig" events name |
            while IFS= read -r event; do echo "$before$event"; done)
        ;;
    *:-o:* | *:--output:*)
        _perfrig_offer "$typed" "$kept" < <(_perfrig_listed "$perfrig" plugins path |
            sed -n 's|.*/sink-\(.*\)\.so$|\1|p')
        ;;
    *:-s:* | *:--set:* | *:--sysroot:* | *:--snapshot:*) ;;
    *:*:*:-*)
        _perfrig_offer "$typed" 0 < <("$perfrig" "$command" --help 2>/dev/null |
            sed -n 's/^ \+\(-., \)\?\(--[a-z-]\+\).*/\2/p')
        ;;
    list:2:*) _perfrig_offer "$typed" 0 < <(printf '%s\n' events metrics pmus plugins jobs) ;;
    plugin:2:*) _perfrig_offer "$typed" 0 < <(printf '%s\n' new test) ;;
    plugin:3:new:*) _perfrig_offer "$typed" 0 < <(printf '%s\n' pmu sink) ;;
    merge:* | compare:*)
        compopt -o filenames 2>/dev/null
        _perfrig_offer "$typed" 0 < <(compgen -d -- "$typed"
            compgen -f -X '!*.json' -- "$typed")
        ;;
    run:* | plan:*)
        compopt -o filenames 2>/dev/null
        _perfrig_offer "$typed" 0 < <(_perfrig_listed "$perfrig" jobs name
            compgen -d -- "$typed"
            compgen -f -X '!*.ini' -- "$typed")
        ;;
    esac
    return 0
}

complete -o default -F _perfrig perfrig
