package dev.shoal.router.routine.delegation;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.catalog.hash.HashFamily;
import dev.shoal.catalog.hash.KeyHash;
import dev.shoal.router.protocol.Bytes;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.router.routine.call.ResolvedCall;
import dev.shoal.router.routine.call.Routine;
import dev.shoal.router.routine.call.StatementOutline;
import dev.shoal.router.routine.call.TokenRange;
import dev.shoal.router.routine.runtime.DataType;
import dev.shoal.router.routine.runtime.TextFormat;
import dev.shoal.router.routine.runtime.TypeCatalog;
import dev.shoal.sql.lexer.Token;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Computes the shard group of a call from the values of its statement's parameters. */
record KeyArguments(DistributedTable table, List<KeyParameter> parameters, List<String> constants) {
    private static final int ARRAY_HEADER_BYTES = 5 * Integer.BYTES;

    /** @param index among the statement's parameters */
    record KeyParameter(int index, KeyHash hash, boolean isArray) {}

    /** Returns nothing if the argument for some key source is not made of parameters that keep their values. */
    static Optional<KeyArguments> find(
            LocalBody body,
            ResolvedCall call,
            StatementOutline outline,
            StatementDescription description,
            TypeCatalog types) {
        List<KeyParameter> parameters = new ArrayList<>();
        List<String> constants = new ArrayList<>();
        KeyHash key = body.table().keyHash();
        for (KeySource source : body.keySources()) {
            if (source instanceof KeySource.Constant constant) {
                constants.add(constant.text());
                continue;
            }
            int slot = ((KeySource.Parameter) source).index();
            Routine routine = call.routine();
            int parameter = routine.language().equals("sql")
                    ? routine.findParameters(Routine.Parameter::isInput).get(slot)
                    : slot;
            TokenRange argument = call.findArgument(parameter).orElse(null);
            if (argument == null || !routine.parameters().get(parameter).isInput()) {
                return Optional.empty();
            }
            for (int i = argument.start(); i < argument.end(); i++) {
                Token token = outline.getToken(i);
                if (token.kind() == Token.Kind.PARAMETER) {
                    DataType type = types.getType(description.parameterTypes().get(token.parameterNumber() - 1));
                    int keyType = type.isArray() ? type.elementOid() : type.oid();
                    if (!KeyFlow.preservesKey(keyType, key)) {
                        return Optional.empty();
                    }
                    parameters.add(new KeyParameter(
                            token.parameterNumber() - 1,
                            key.comparedWith(keyType).orElseThrow(),
                            type.isArray()));
                } else if (token.is("-")
                        || token.is("null")
                        || (token.is("::")
                                && !isIntegerCast(outline, i, key)
                                && !isCastToOwnType(outline, i, description, types))) {
                    return Optional.empty();
                }
            }
        }
        return Optional.of(new KeyArguments(body.table(), parameters, constants));
    }

    private static boolean isIntegerCast(StatementOutline outline, int cast, KeyHash key) {
        return key.family() == HashFamily.INTEGER
                && outline.isAny(cast + 1, Set.of("int", "int2", "int4", "int8", "integer", "smallint", "bigint"));
    }

    /** A cast that only gives a parameter its type cannot change the value. */
    private static boolean isCastToOwnType(
            StatementOutline outline, int cast, StatementDescription description, TypeCatalog types) {
        Token operand = outline.getToken(cast - 1);
        return operand.kind() == Token.Kind.PARAMETER
                && types.getType(description.parameterTypes().get(operand.parameterNumber() - 1))
                        .sql()
                        .replace("character varying", "varchar")
                        .replace("[]", "")
                        .equals(outline.getToken(cast + 1).value());
    }

    /** Returns the group that has all the keys, if there is one and their hashes are known. */
    Optional<ShardGroup> findGroup(List<ParameterValue> values, Charset charset) {
        List<Long> hashes = new ArrayList<>();
        constants.forEach(constant -> hashes.add(table.keyHash().ofText(constant)));
        for (KeyParameter parameter : parameters) {
            ParameterValue value = values.get(parameter.index);
            byte[] bytes = value.bytes();
            if (bytes == null
                    || value.rest() != null
                    || (parameter.hash.family() != HashFamily.INTEGER && !charset.equals(StandardCharsets.UTF_8))) {
                return Optional.empty();
            } else if (parameter.isArray) {
                addElementHashes(value, bytes, parameter.hash, hashes);
            } else {
                hashes.add(
                        value.binary()
                                ? parameter.hash.ofBinary(bytes, value.offset(), value.length())
                                : parameter.hash.ofText(bytes, value.offset(), value.length()));
            }
        }
        if (hashes.isEmpty() || hashes.contains(KeyHash.UNKNOWN)) {
            return Optional.empty();
        }
        ShardGroup group = table.colocation().groupFor(hashes.getFirst().intValue());
        return hashes.stream().allMatch(hash -> group.minHash() <= hash && hash <= group.maxHash())
                ? Optional.of(group)
                : Optional.empty();
    }

    /** Reads only one-dimensional arrays without NULLs and in the plainest text form. */
    private static void addElementHashes(ParameterValue array, byte[] bytes, KeyHash hash, List<Long> hashes) {
        int end = array.offset() + array.length();
        if (!array.binary()) {
            String text = new String(bytes, array.offset(), array.length(), StandardCharsets.UTF_8);
            boolean isPlain = text.startsWith("{")
                    && text.endsWith("}")
                    && text.chars().skip(1).noneMatch(c -> c <= ' ' || c == '{' || c == '\\');
            for (String element :
                    isPlain ? TextFormat.parseArray(text, ',', 0) : Collections.<@Nullable String>singletonList(null)) {
                hashes.add(
                        element == null || element.equalsIgnoreCase("null") ? KeyHash.UNKNOWN : hash.ofText(element));
            }
            return;
        }
        int position = array.offset() + ARRAY_HEADER_BYTES;
        boolean isValid = position <= end && Bytes.int32(bytes, array.offset()) == 1;
        while (isValid && position < end) {
            int length = end - position < Integer.BYTES ? -1 : Bytes.int32(bytes, position);
            position += Integer.BYTES;
            isValid = length >= 0 && length <= end - position;
            if (isValid) {
                hashes.add(hash.ofBinary(bytes, position, length));
                position += length;
            }
        }
        if (!isValid) {
            hashes.add(KeyHash.UNKNOWN);
        }
    }
}
