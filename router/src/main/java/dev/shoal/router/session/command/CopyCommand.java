package dev.shoal.router.session.command;

import dev.shoal.router.admin.StatisticsQuery;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.CopyInStream;
import dev.shoal.router.backend.Response;
import dev.shoal.router.ddl.ImplicitDdl;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.copy.CopyOperation;
import dev.shoal.router.executor.copy.PassThroughCopyIn;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.routine.trigger.StagedCopy;
import dev.shoal.router.session.state.CapturedChangeHooks;
import dev.shoal.router.session.state.ClientOutput;
import dev.shoal.router.session.state.PreparedStatement;
import dev.shoal.router.session.state.SessionState;
import dev.shoal.router.session.state.StatementState;
import dev.shoal.router.statement.CompiledStatement;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.ast.statement.CopyStatement;
import dev.shoal.sql.lexer.Statement;
import java.util.List;
import java.util.Optional;

/** Begins a COPY with the client. One that names only local tables passes through to the coordinator. */
public final class CopyCommand {
    private final StatementState state;
    private final SessionState session;
    private final ClientOutput output;

    public CopyCommand(StatementState state) {
        this.state = state;
        this.session = state.session;
        this.output = session.output;
    }

    /** Gives a {@link CopyOperation.In} that awaits the client's data, or else a {@link CopyOperation.Finished}. */
    public CopyOperation start(PreparedStatement prepared) {
        // COPY TO bypasses the shell table guard, so the catalog must be current.
        session.catalog.refresh();
        session.transaction.beginQuery();
        state.setRetryable(true);
        return new StatementRetryPolicy(state).run(() -> {
            CompiledStatement compiled = session.compiler.resolve(prepared);
            session.catalog.checkSnapshotCovers(compiled.statement);
            SettingSynchronizer.beforeStatement(state, compiled, List.of());
            Optional<ImplicitDdl> implicitDdl = state.beginImplicitDdl(compiled.properties);
            Execution execution = state.newExecution(compiled.properties);
            CopyStatement parsed = (CopyStatement) compiled.parsed;
            if (parsed.source() instanceof CopyStatement.Query) {
                StatisticsQuery.refuseIfShellIsDescribed("COPY", compiled.statement, execution);
            }
            Optional<CopyOperation> copy = StagedCopy.prepare(parsed, execution)
                    .map(staged -> staged.start(parsed.file() == null, execution))
                    .or(() -> CopyOperation.start(compiled.statement, parsed, execution));
            CopyOperation started = copy.isPresent()
                    ? beginTransfer(copy.get())
                    : executeOnCoordinator(compiled.statement, parsed, execution);
            if (implicitDdl.isPresent() && started instanceof CopyOperation.In load) {
                return new LoadWithDdl(load, implicitDdl.get());
            }
            implicitDdl.ifPresent(ImplicitDdl::finish);
            return started;
        });
    }

    /** Executes a nested COPY, which has no client to exchange data with, and returns the command tag. */
    String executeWithoutClient(PreparedStatement prepared) {
        if (prepared.parsed instanceof CopyStatement copy && copy.file() == null) {
            throw ShoalException.refuse(
                    "cannot COPY to/from client in PL/pgSQL", "Send the COPY as a top-level statement.");
        }
        String commandTag = ((CopyOperation.Finished) start(prepared)).tag();
        CapturedChangeHooks.processAfterLoad(state);
        return commandTag;
    }

    private CopyOperation beginTransfer(CopyOperation copy) {
        return switch (copy) {
            case CopyOperation.Finished finished -> finished;
            case CopyOperation.In in -> {
                output.sendCopyResponse('G', new Response.CopyFormat(in.binary(), in.columns()));
                yield in;
            }
            case CopyOperation.Out out -> {
                output.sendCopyResponse('H', new Response.CopyFormat(out.binary(), out.columns()));
                String tag = out.run(this::sendCopyData);
                output.sendEmptyMessage('c');
                yield new CopyOperation.Finished(tag);
            }
        };
    }

    private void sendCopyData(byte[] bytes, int offset, int length) {
        output.getWriter().message('d', bytes, offset, length);
    }

    private CopyOperation executeOnCoordinator(Statement statement, CopyStatement parsed, Execution execution) {
        boolean load = parsed.load();
        if (load) {
            // Outside any savepoint of the router's, under which FREEZE would not see an earlier TRUNCATE.
            session.transaction.getOrBegin().joinUnmarked(execution.nodes().getCoordinatorNode(), AccessMode.WRITE);
        }
        Backend coordinator = execution.coordinator().join(load ? AccessMode.WRITE : AccessMode.READ);
        boolean viaClient = parsed.file() == null;
        if (load && viaClient) {
            CopyInStream stream = coordinator.copyIn(statement.text());
            return beginTransfer(new PassThroughCopyIn(stream, rowCount -> "COPY " + rowCount));
        }
        Response response = new Response(this::sendCopyData).onCopy(format -> output.sendCopyResponse('H', format));
        coordinator.queue(statement.text(), List.of(), FormatCodes.TEXT, null, response);
        coordinator.pipeline().finish();
        CapturedChangeHooks.processAfterStatement(state);
        if (viaClient) {
            output.sendEmptyMessage('c');
        }
        return new CopyOperation.Finished(response.tag());
    }

    private record LoadWithDdl(CopyOperation.In load, ImplicitDdl implicitDdl) implements CopyOperation.In {
        @Override
        public boolean binary() {
            return load.binary();
        }

        @Override
        public int columns() {
            return load.columns();
        }

        @Override
        public void data(byte[] bytes, int offset, int length) {
            load.data(bytes, offset, length);
        }

        @Override
        public String done() {
            String commandTag = load.done();
            implicitDdl.finish();
            return commandTag;
        }

        @Override
        public void fail() {
            load.fail();
        }
    }
}
