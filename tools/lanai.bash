# Bash completion for lanai, and for Maui's commands under their own names.
# shellcheck shell=bash disable=SC2207

_lanai() {
    local word=${COMP_WORDS[COMP_CWORD]} command=("$1") choices
    if [[ ${1##*/} == lanai ]]; then
        ((COMP_CWORD == 1)) || command+=("${COMP_WORDS[1]}")
    fi
    if [[ ${command[*]##*/} == lanai ]]; then
        choices=$("$1" --help | sed -n 's/^  \([a-z]*\) .*/\1/p')
    elif [[ $word == -* ]]; then
        choices=$("${command[@]}" --help 2>/dev/null | sed '/^Examples/,$d' | grep -oE -e '(^  -\w,| --[a-z-]+)' | tr -d ,)
    else
        case ${command[-1]##*/} in
        checkjob | showstart | sethold | releasehold | canceljob | runjob | mjobctl) choices=$(squeue -h -o%A 2>/dev/null) ;;
        releaseres) choices=$(showres --json 2>/dev/null | sed -n 's/.*"id": *"\([^"]*\)".*/\1/p') ;;
        esac
    fi
    COMPREPLY=($(compgen -W "$(grep -xE '[ A-Za-z0-9_.-]+' <<<"${choices-}")" -- "$word"))
}

complete -o default -F _lanai lanai canceljob changeparam checkjob checknode diagnose mdiag mjobctl mrsvctl mschedctl \
    releasehold releaseres runjob schedctl sethold setqos setres setspri showbf \
    showconfig showq showres showstart showstate showstats
