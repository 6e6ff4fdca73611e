package dev.shoal.router.routine.interpreter;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.shoal.router.routine.call.Routine;
import dev.shoal.sql.plpgsql.PlParser;
import dev.shoal.sql.plpgsql.Program;
import java.util.List;

/** Parses the bodies of routines, and caches them by source. */
public final class RoutineBodies {
    private static final int MAX_CACHED_CHARACTERS = 2 << 20;
    private static final Cache<Key, Program> PROGRAMS = createCache();
    private static final Cache<Key, SqlBody> SQL_BODIES = createCache();

    private record Key(
            String source,
            String name,
            List<String> parameterNames,
            List<String> predefinedNames,
            boolean standardStrings) {}

    private RoutineBodies() {}

    private static <T> Cache<Key, T> createCache() {
        return Caffeine.newBuilder()
                .maximumWeight(MAX_CACHED_CHARACTERS)
                .<Key, T>weigher((key, body) -> key.source.length())
                .build();
    }

    public static Program getProgram(
            String source,
            String name,
            List<String> parameterNames,
            List<String> predefinedNames,
            boolean standardStrings) {
        return PROGRAMS.get(
                new Key(source, name, parameterNames, predefinedNames, standardStrings),
                key -> PlParser.parse(source, name, parameterNames, predefinedNames, standardStrings));
    }

    public static SqlBody getSqlBody(Routine routine, boolean standardStrings) {
        List<String> parameterNames = routine.parameters().stream()
                .filter(Routine.Parameter::isInput)
                .map(Routine.Parameter::name)
                .toList();
        return SQL_BODIES.get(
                new Key(routine.source(), routine.name(), parameterNames, List.of(), standardStrings),
                key -> SqlBody.parse(routine.source(), routine.name(), parameterNames, standardStrings));
    }
}
