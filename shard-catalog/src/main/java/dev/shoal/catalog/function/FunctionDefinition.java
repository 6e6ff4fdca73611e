package dev.shoal.catalog.function;

import java.util.List;

/**
 * All overloads of one function name, as the coordinator describes them.
 *
 * @param volatility that of the most volatile overload
 * @param coordinatorOnly whether {@code pg_proc} alone shows that a worker cannot evaluate it
 * @param sources the bodies and the parameter defaults of the overloads that are not written in C
 */
public record FunctionDefinition(
        String name,
        FunctionProperties.Volatility volatility,
        boolean builtIn,
        boolean aggregate,
        boolean window,
        boolean returnsSet,
        boolean coordinatorOnly,
        List<String> sources) {}
