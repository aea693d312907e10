# shellcheck shell=bash
_whylag() {
  local word=${COMP_WORDS[COMP_CWORD]} choices=
  case ${COMP_WORDS[COMP_CWORD - 1]} in
    --format) choices='text json html trace' ;;
    --fail-on) choices='crashing stuck unknown healthy rebalancing starved slow' ;;
    *)
      if ((COMP_CWORD == 1)); then
        choices='report replay top serve fleet compare demo doctor --help --version'
      elif [[ $word == -* ]]; then
        choices=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | grep -oE -- '^  (-[a-z],)?--[a-z-]+' | sed 's/-[a-z],//')
      fi
      ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _whylag whylag
