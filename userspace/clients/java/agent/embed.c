// Puts the agent's jar into the binary.
__asm__(
    ".section .rodata\n"
    ".global whylag_agent_jar, whylag_agent_jar_size\n"
    "whylag_agent_jar: .incbin \"" AGENT_JAR
    "\"\n"
    "0: .balign 8\n"
    "whylag_agent_jar_size: .quad 0b - whylag_agent_jar\n"
    ".previous\n");
