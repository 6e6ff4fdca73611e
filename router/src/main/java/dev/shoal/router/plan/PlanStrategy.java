package dev.shoal.router.plan;

/** The ways to run a query, cheapest first. A plan's strategy is the most general that any part of it needs. */
public enum PlanStrategy {
    COORDINATOR("coordinator"),
    SINGLE_SHARD("one shard group"),
    PUSH_DOWN("push down"),
    SUBPLANS("subplans"),
    COORDINATOR_FALLBACK("coordinator fallback");

    private final String label;

    PlanStrategy(String label) {
        this.label = label;
    }

    public String label() {
        return label;
    }
}
