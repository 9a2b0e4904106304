CREATE TABLE public.lreap_changes (
    number bigint NOT NULL,
    kind text NOT NULL,
    user_id text,
    item_id text,
    rating double precision,
    event text,
    "time" double precision,
    cells text,
    digest bytea,
    user_hash bigint
);
CREATE TABLE public.lreap_store (
    version integer NOT NULL,
    identity text NOT NULL,
    last_number bigint NOT NULL
);
INSERT INTO public.lreap_changes VALUES (1, 'event', 'ann', 'é0', 5, NULL, 1717236000.5, NULL, '\x65da689f04751b3b963ddc5f66602357', -8270052116146162779);
INSERT INTO public.lreap_changes VALUES (2, 'event', 'ann', 'é1', NULL, 'cart', 1717236001, NULL, NULL, -8270052116146162779);
INSERT INTO public.lreap_changes VALUES (3, 'event', 'bob', 'é0', 1, 'view', 1717236002, NULL, '\xf94d317e24dc72659203d9e712c6cdf8', 8427126794534429842);
INSERT INTO public.lreap_changes VALUES (4, 'remove', '000', 'é1', NULL, NULL, NULL, NULL, NULL, 6017608996816765744);
INSERT INTO public.lreap_changes VALUES (5, 'forget', '001', NULL, NULL, NULL, NULL, NULL, NULL, -7037197463851581736);
INSERT INTO public.lreap_changes VALUES (6, 'item', NULL, 'é2', NULL, NULL, NULL, '{"hidden": true}', NULL, NULL);
INSERT INTO public.lreap_changes VALUES (7, 'item', NULL, 'new', NULL, NULL, NULL, '{"title": "Sequel", "tags": ["a", "b"], "price": 2.5}', NULL, NULL);
INSERT INTO public.lreap_store VALUES (1, 'd1f7d535fdc82acfb9fe3b75fb74b5fa', 7);
ALTER TABLE ONLY public.lreap_changes
    ADD CONSTRAINT lreap_changes_pkey PRIMARY KEY (number);
CREATE INDEX ix_lreap_changes_digest ON public.lreap_changes USING btree (digest);
CREATE INDEX ix_lreap_changes_user_hash ON public.lreap_changes USING btree (user_hash);
