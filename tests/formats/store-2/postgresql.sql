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
    event_id text,
    session text,
    count bigint,
    value double precision,
    arrival double precision,
    edition text,
    user_key bigint,
    item_key bigint,
    variant text,
    share double precision,
    model text,
    model_time double precision,
    list_id bigint,
    list_time double precision,
    place integer,
    fallback integer,
    unit_key bigint
);
CREATE TABLE public.lreap_lists (
    list_key bigint NOT NULL,
    number bigint NOT NULL,
    unit_key bigint NOT NULL,
    list_time bigint NOT NULL,
    origin text NOT NULL,
    events bigint NOT NULL,
    impressions bytea NOT NULL
);
CREATE TABLE public.lreap_store (
    version integer NOT NULL,
    identity text NOT NULL,
    last_number bigint NOT NULL,
    last_erasure bigint NOT NULL
);
INSERT INTO public.lreap_changes VALUES (1798677680557912, 'event', 'ann', 'é0', 5, NULL, 1717236000.5, NULL, '\xb3ff851a07699a27f409458747ee1fd5', NULL, NULL, NULL, NULL, 1790000000, NULL, 8933652475003736460, -4879972373686057146, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.lreap_changes VALUES (1798677680565469, 'event', 'ann', 'é1', NULL, 'cart', 1717236001, NULL, '\x99044000db0b22e5608f8d541a40a7f8', 'e2', 's1', 3, 7.5, 1800000000, NULL, 8933652475003736460, -569030481747805239, 'challenger', 0.25, '0123456789ab', 1700000000, 77, 1800000000, 2, 0, -5);
INSERT INTO public.lreap_changes VALUES (1798677680574789, 'event', 'bob', 'é0', 1, 'view', 1717236002, NULL, '\x3055cd44e7de3af22d15e70f810b1228', NULL, NULL, NULL, NULL, 1790000002, NULL, 8819039708520229412, -4879972373686057146, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.lreap_changes VALUES (1798677680578435, 'remove', NULL, NULL, NULL, NULL, 1790000003, NULL, NULL, NULL, NULL, NULL, NULL, 1790000003, NULL, 6330093150869924123, -569030481747805239, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.lreap_changes VALUES (1798677680592531, 'forget', NULL, NULL, NULL, NULL, 1790000004, NULL, NULL, NULL, NULL, NULL, NULL, 1790000004, NULL, 4751914157233433749, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.lreap_changes VALUES (1798677680603546, 'item', NULL, 'é2', NULL, NULL, NULL, '{"hidden": true}', NULL, NULL, NULL, NULL, NULL, 1790000005, '0123456789abcdef', NULL, -4563070350454147431, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.lreap_changes VALUES (1798677680610268, 'item', NULL, 'new', NULL, NULL, NULL, '{"title": "Sequel", "tags": ["a", "b"], "price": 2.5}', NULL, NULL, NULL, NULL, NULL, 1790000006, '0123456789abcdef', NULL, 2977578580537932851, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.lreap_changes VALUES (1798677680622143, 'event', 'ann', 'é1', NULL, 'impression', 1800000000, NULL, '\xd05cb05d762fbb192c8e2c3bcd194a25', NULL, NULL, 4, NULL, NULL, NULL, 8933652475003736460, -569030481747805239, 'challenger', 0.25, '0123456789ab', 1700000000, 77, 1800000000, 2, 0, -5);
INSERT INTO public.lreap_changes VALUES (1798677680632400, 'erased', NULL, NULL, NULL, NULL, NULL, NULL, '\x48ac1712284c3d30c20c0246bbf14f04', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.lreap_changes VALUES (1798677680634471, 'retract', NULL, NULL, NULL, NULL, 5, NULL, '\x48ac1712284c3d30c20c0246bbf14f04', NULL, NULL, NULL, NULL, 1790000009, NULL, 2542024089543377887, -569030481747805239, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.lreap_changes VALUES (1798677680649877, 'merge', 'dan', NULL, NULL, NULL, 1790000010, NULL, NULL, NULL, NULL, NULL, NULL, 1790000010, NULL, -9162159555564299920, 3576039170467250459, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.lreap_lists VALUES (-9223372036854775726, 1798677680565469, -5, 1800000000, '["challenger", 0.25, "0123456789ab", 1700000000.0, 0]', 2, '\xc97b0dadca651af8020400000000000000');
INSERT INTO public.lreap_store VALUES (2, '5c1f6edad7fb977e3c7b0f7da530a703', 1798677680649877, 1790000009);
ALTER TABLE ONLY public.lreap_changes
    ADD CONSTRAINT lreap_changes_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.lreap_lists
    ADD CONSTRAINT lreap_lists_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.lreap_store
    ADD CONSTRAINT lreap_store_pkey PRIMARY KEY (identity);
CREATE INDEX ix_lreap_changes_digest ON public.lreap_changes USING btree (digest);
CREATE INDEX ix_lreap_changes_others ON public.lreap_changes USING btree (number) WHERE (kind <> 'event'::text);
CREATE INDEX ix_lreap_changes_untallied ON public.lreap_changes USING btree (number) WHERE ((kind = 'event'::text) AND ((list_id IS NULL) OR (event IS NULL) OR (event <> 'impression'::text)));
CREATE INDEX ix_lreap_changes_user_key ON public.lreap_changes USING btree (user_key, kind, number);
CREATE UNIQUE INDEX ix_lreap_lists_list_key ON public.lreap_lists USING btree (list_key);
