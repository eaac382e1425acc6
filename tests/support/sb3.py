"""Small Stable-Baselines3 models. The library is imported on use."""


def maskable_ppo(envs, **options):
    from sb3_contrib import MaskablePPO

    return MaskablePPO("MlpPolicy", envs, n_steps=32, n_epochs=1, seed=1, **options)


def assert_plays_as(agents, policy, envs):
    """Wherever a move takes one action, each agent makes the one that the policy predicts."""
    envs.seed(3)
    seen, compared = envs.reset(), 0
    for _ in range(12):
        actions, _ = policy.predict(seen, action_masks=envs.action_masks(), deterministic=True)
        views, has_slots = envs.env_method("view"), envs.unwrapped.vector_env.layout.slots
        for view, action in zip(views, actions, strict=True):
            if len(view.legal_moves) <= (has_slots or len({m.card for m in view.legal_moves})):
                for move in (agent.act(view) for agent in agents):
                    assert action == (view.legal_moves.index(move) if has_slots else move.card)
                compared += len(view.legal_moves) > 1
        seen, *_ = envs.step(actions)
    assert compared > 4
