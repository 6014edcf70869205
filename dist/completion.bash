# shellcheck shell=bash
# Completion for perfrig. It asks the command itself, so plugins and jobs need no list here.

_perfrig_offer() {
    local word
    while IFS= read -r word; do
        [[ -n $word && $word == "$1"* ]] && COMPREPLY+=("${word:$2}")
    done
}

# These two use the variables of _perfrig.
_perfrig_offer_known() {
    _perfrig_offer "$typed" "$kept" < <("$perfrig" help --complete "$1" -- "$typed" 2>/dev/null)
}

# The last item of a list, from the names and groups in `perfrig list WHAT --json`.
_perfrig_offer_listed() {
    local before=${typed%"${typed##*[,{]}"} name
    _perfrig_offer "$typed" "$kept" < <("$perfrig" list "$1" --json 2>/dev/null |
        sed -n 's/^ *\("name": *\)\?"\([^"]*\)",\?$/\2/p' |
        while IFS= read -r name; do echo "$before$name"; done)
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
    *:-e:* | *:--event:*) _perfrig_offer_listed events ;;
    *:-M:* | *:--metrics:*) _perfrig_offer_listed metrics ;;
    trend:*:-o:* | trend:*:--output:*)
        _perfrig_offer "$typed" "$kept" < <(printf '%s\n' table markdown json html)
        ;;
    *:-o:* | *:--output:*) _perfrig_offer_known sink ;;
    *:-s:* | *:--set:*)
        _perfrig_offer_known setting
        # These go on with a key or a value.
        [[ ${COMPREPLY[*]} != *[.=:] ]] || compopt -o nospace 2>/dev/null
        ;;
    *:--sysroot:* | *:--snapshot:*) ;;
    *:*:*:-*)
        _perfrig_offer "$typed" 0 < <("$perfrig" "$command" --help 2>/dev/null |
            sed -n 's/^ \+\(-., \)\?\(--[a-z-]\+\).*/\2/p')
        ;;
    help:2:*) _perfrig_offer_known topic ;;
    list:2:*)
        _perfrig_offer "$typed" 0 < <("$perfrig" list --help |
            sed -n '1s/^[^[]*\[\([a-z|]*\).*/\1/p' | tr '|' '\n')
        ;;
    plugin:2:*) _perfrig_offer "$typed" 0 < <(printf '%s\n' new test) ;;
    plugin:3:new:*) _perfrig_offer "$typed" 0 < <(printf '%s\n' pmu sink) ;;
    compare:*)
        compopt -o filenames 2>/dev/null
        _perfrig_offer "$typed" 0 < <(compgen -d -- "$typed"
            compgen -f -X '!*.json' -- "$typed"
            compgen -f -X '!*.data*' -- "$typed")
        ;;
    merge:* | trend:*)
        compopt -o filenames 2>/dev/null
        _perfrig_offer "$typed" 0 < <(compgen -d -- "$typed"
            compgen -f -X '!*.json' -- "$typed")
        ;;
    run:* | plan:*)
        compopt -o filenames 2>/dev/null
        _perfrig_offer_known job
        _perfrig_offer "$typed" 0 < <(compgen -d -- "$typed"
            compgen -f -X '!*.ini' -- "$typed")
        ;;
    esac
    return 0
}

complete -o default -F _perfrig perfrig
